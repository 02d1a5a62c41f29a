
#include "tuner/measure/workload.hpp"
#include "tests/tuner/specs.hpp"
#include "tuner/check/arrangement.hpp"
#include "tuner/formats/npy.hpp"

namespace autotune::tuner {
namespace {

Workload workload_with(std::string_view from, std::string_view to) {
  return make_workload(on_sm90(axpy_with(from, to)));
}

std::string npy(const std::string& descr, const char* fortran = "False", char version = 1,
                const std::string& shape = "(2,)") {
  const std::string header =
      "{'descr': '" + descr + "', 'fortran_order': " + fortran + ", 'shape': " + shape + ", }\n";
  return std::string("\x93NUMPY") + version + '\0' + static_cast<char>(header.size()) +
         std::string(version == 1 ? 1 : 3, '\0') + header + "12345678";
}

TEST(Workloads, InputsAreDistinctRandomDataAndPureOutputsArePoisoned) {
  const Workload updated = workload_with("inout", "inout");
  EXPECT_EQ(updated.views.at(1).refill.kind, Contents::Kind::random);
  EXPECT_EQ(updated.views[1].refill.low, -1);
  EXPECT_NE(updated.views[0].refill.bits, updated.views[1].refill.bits);
  EXPECT_EQ(updated.regions[0].bytes, 4000U);
  EXPECT_FALSE(updated.views.at(1).poisoned);
  EXPECT_TRUE(workload_with("inout", "out").views.at(1).poisoned);
  EXPECT_FALSE(workload_with("inout", "in").views.at(1).written);
  EXPECT_REFUSED(workload_with("1_000", "3_000_000_000"), "3000000000 is no value of int32");
}

TEST(Workloads, MisalignedBuffersKeepOnlyTheirElementsAlignment) {
  for (const auto& [type, alignment] : {std::pair{"'half'", 2U}, {"'float'", 4U}, {"'float2'", 8U}}) {
    const Spec spec = axpy_with("T = \"float\"", std::string("T = ") + type);
    Workload workload = make_workload(on_sm90(spec));
    ASSERT_TRUE(arrange(spec, {spec.default_sizes, {alignment, alignment}}, workload));
    for (const Region& region : workload.regions)
      EXPECT_EQ(region.misalignment % (2ULL * alignment), alignment);
    EXPECT_NE(workload.regions.at(0).misalignment, workload.regions.at(1).misalignment);
  }
}

TEST(Workloads, AStructIsLaidOutAsInCpp) {
  const Workload workload = workload_with("type = \"float\", value = 2.5",
                                          "fields = [{ name = 'c', type = 'char', value = 1 }, { name = 'n', "
                                          "type = 'int' }, { name = 's', type = 'short', value = -1 }]");
  EXPECT_EQ(workload.parameters.at(1).bytes, std::string("\1\0\0\0\xE8\3\0\0\xFF\xFF\0\0", 12));
}

TEST(Workloads, AGeneratorSeesTheIndex) {
  const Workload workload = workload_with("\"T\", size = \"n\"", "'uint8', size = 3, generate = '97 + i'");
  EXPECT_EQ(read_file(workload.regions.at(0).contents.path, 99), "abc");
}

TEST(Workloads, ADataFileMustBeLongEnough) {
  Scratch folder;
  const std::string file = "file = '" + folder.write("x.npy", npy("<f4")).string() + "'";
  EXPECT_EQ(workload_with("size = \"n\"", "size = 2, " + file).regions.at(0).contents.offset,
            npy("<f4").size() - 8);
  EXPECT_REFUSED(workload_with("size = \"n\"", "size = 3, " + file), "holds 2 elements, and 'x' needs 3");
}

TEST(Npy, TakesOnlyRowMajorDataOfTheRightType) {
  Scratch folder;
  const auto offset = [&](const std::string& bytes, const char* type) {
    return npy_data_offset(folder.write("x.npy", bytes), find_type(type).value(), "here");
  };
  EXPECT_EQ(offset(npy("|u1", "False", 2, "(2, 4)"), "uint8"), npy("|u1", "False", 2, "(2, 4)").size() - 8);
  EXPECT_GT(offset(npy("<V2", "False", 1, "(4L,)"), "bfloat16"), 0U);
  for (const char* descr : {"<f8", "<i4", ">f4", ""})
    EXPECT_REFUSED(offset(npy(descr), "float"), "not float32");
  EXPECT_REFUSED(offset(npy("<f4", "True"), "float"), "column-major");
  EXPECT_REFUSED(offset(npy("<f4").substr(0, 30), "float"), "damaged header");
  EXPECT_GT(offset(npy("<f8", "False", 1, "()"), "double"), 0U);
  EXPECT_REFUSED(offset(npy("<f4") + npy("<f4"), "float"), "each array to a file of its own");
  EXPECT_REFUSED(offset(npy("<f4", "False", 1, "(3,)"), "float"), "cut short");
  for (const char* shape : {"(-2,)", "(4611686018427387904, 4)", "2"})
    EXPECT_REFUSED(offset(npy("<f4", "False", 1, shape), "float"), "damaged header");
  EXPECT_REFUSED(offset("1.0, 2.0, 3.0, 4.0", "float"), "not a .npy file");
}

}  // namespace
}  // namespace autotune::tuner
