#include <cmath>

#include "tests/base/checks.hpp"
#include "tuner/expr/types.hpp"

namespace autotune::tuner {
namespace {

Scalar scalar(const char* name) { return find_type(name).value().scalar; }

TEST(Types, APrintedNameCanBeReadBack) {
  for (const char* name : {"float4", "half2", "uchar3", "int64"})
    EXPECT_EQ(find_type(find_type(name).value().name()).value().bytes(), find_type(name).value().bytes())
        << name;
}

TEST(Types, HaveCudasSizesAndAlignments) {
  const auto layout = [](const char* name) {
    const Type type = find_type(name).value();
    return fmt::format("{} {} {}", type.name(), type.bytes(), type.alignment());
  };
  EXPECT_EQ(layout("unsigned int"), "uint32 4 4");
  EXPECT_EQ(layout("__half2"), "float16x2 4 4");
  EXPECT_EQ(layout("float3"), "float32x3 12 4");
  EXPECT_EQ(layout("double4"), "float64x4 32 16");
  for (const char* name : {"", "2", "float5", "float*"}) EXPECT_FALSE(find_type(name)) << name;
}

TEST(Types, AnIntegerMustFit) {
  EXPECT_EQ(encode(scalar("int8"), -128), 0x80U);
  EXPECT_EQ(decode(scalar("int8"), 0x80), -128);
  EXPECT_EQ(encode(scalar("uint8"), 255.0), 0xFFU);
  EXPECT_EQ(encode(scalar("int64"), -1), ~Bits{0});
  for (const auto& [type, value] : {std::pair<const char*, Value>{"int8", 128},
                                    {"uint64", -1},
                                    {"int32", std::int64_t{1} << 31},
                                    {"int32", 1.5},
                                    {"bool", 2},
                                    {"float", "1"}})
    EXPECT_FALSE(encode(scalar(type), value)) << type;
}

/// For all bit patterns below `end`.
void expect_round_trips(Scalar type, Bits end, Bits sign) {
  EXPECT_TRUE(std::isnan(decode(type, encode_float(type, NAN))));
  for (Bits bits = 0; bits < end; ++bits) {
    const double number = decode(type, bits);
    ASSERT_EQ(encode_float(type, -number), bits | sign);
    ASSERT_EQ(encode_float(type, (number + decode(type, bits + 1)) / 2), bits + bits % 2);
  }
}

TEST(Types, EverySixteenBitFloatRoundTripsAndTiesGoToEven) {
  EXPECT_EQ(decode(scalar("half"), 0x0001), 0x1p-24);
  EXPECT_EQ(decode(scalar("half"), 0xFBFF), -65504);
  EXPECT_EQ(decode(scalar("bfloat16"), 0x3FC0), 1.5);
  EXPECT_EQ(encode(scalar("half"), 65520), 0x7C00U);
  for (const auto& [type, infinity] :
       {std::pair{scalar("half"), Bits{0x7C00}}, {scalar("bfloat16"), 0x7F80}}) {
    EXPECT_EQ(decode(type, infinity), HUGE_VAL);
    expect_round_trips(type, infinity, 0x8000);
  }
}

TEST(Types, EveryEightBitFloatRoundTripsAndTiesGoToEven) {
  EXPECT_EQ(decode(scalar("e4m3"), 0x01), 0x1p-9);
  EXPECT_EQ(decode(scalar("e5m2"), 0x01), 0x1p-16);
  EXPECT_EQ(decode(scalar("e5m2"), 0x7C), HUGE_VAL);
  EXPECT_TRUE(std::isnan(decode(scalar("e4m3"), 0x7F)));
  for (const auto& [type, last, greatest] :
       {std::tuple{scalar("e4m3"), Bits{0x7E}, 448}, {scalar("e5m2"), 0x7B, 57344}}) {
    EXPECT_EQ(decode(type, last), greatest);
    EXPECT_EQ(encode_float(type, greatest), last);
    expect_round_trips(type, last, 0x80);
  }
}

}  // namespace
}  // namespace autotune::tuner
