// The C interface.
#include <span>
#include <thread>

#include "tests/library/fixture.hpp"

namespace autotune::test {
namespace {

class CApi : public Application {
 protected:
  void TearDown() override {
    autotune_session_destroy(session_);
    autotune_kernel_destroy(kernel_);
    autotune_function_destroy(function_);
    Application::TearDown();
  }

  /// `name` is the one option, if any.
  autotune_status create(const char* name = nullptr, const char* value = nullptr) {
    const std::array<autotune_setting, 2> settings{{{name, value}, {}}};
    return autotune_session_create(
        settings.data(), [](const char* message, void* user) { *static_cast<std::string*>(user) += message; },
        &warned_, &session_);
  }

  autotune_status load() {
    return autotune_kernel_load(session_, project_.path("axpy.toml").c_str(), nullptr, &kernel_);
  }

  std::array<autotune_arg, 4> arguments(float* y) {
    return {autotune_int(1000), autotune_float(2), autotune_pointer(upload(Floats(1000, 1))),
            autotune_pointer(y)};
  }

  static testing::AssertionResult failed(autotune_status status, const std::string& piece,
                                         autotune_status expected = AUTOTUNE_BAD_INPUT) {
    if (status == expected) return mentions(std::string(autotune_last_error()), {piece});
    return testing::AssertionFailure() << "the status is " << status << ": " << autotune_last_error();
  }

  autotune_session* session_ = nullptr;
  autotune_kernel* kernel_ = nullptr;
  autotune_function* function_ = nullptr;
  std::string warned_;
};

TEST_P(CApi, TakesSharedCachesWithColonsBetweenThem) {
  ASSERT_EQ(create("shared_caches", "first.db:second.db"), AUTOTUNE_OK);
  autotune_session_destroy(std::exchange(session_, nullptr));
  EXPECT_TRUE(mentions(warned_, {"/first.db: ", "/second.db: "}));
}

TEST_P(CApi, LaunchesTunesAndLooksUp) {
  ASSERT_EQ(create("jobs", "1"), AUTOTUNE_OK);
  ASSERT_EQ(load(), AUTOTUNE_OK);
  float* y = upload(Floats(1000, 0));
  const auto all = arguments(y);
  EXPECT_EQ(autotune_launch(kernel_, stream_, nullptr, all.data(), 4), AUTOTUNE_OK);
  EXPECT_EQ(autotune_tune_on(kernel_, stream_, nullptr, all.data(), 4), AUTOTUNE_OK);
  EXPECT_EQ(autotune_capture(kernel_, project_.path("launch").c_str(), stream_, nullptr, all.data(), 4),
            AUTOTUNE_OK);
  EXPECT_TRUE(fs::exists(project_.path("launch")));
  EXPECT_EQ(autotune_session_wait(session_), AUTOTUNE_OK);
  autotune_session_destroy(std::exchange(session_, nullptr));

  const std::array<autotune_size, 2> larger{{{"n", 5000}, {}}};
  autotune_origin origin = AUTOTUNE_DEFAULT;
  const char* config = "";
  EXPECT_EQ(autotune_lookup(kernel_, nullptr, &origin, &config), AUTOTUNE_OK);
  EXPECT_EQ(origin, AUTOTUNE_EXACT);
  EXPECT_STREQ(config, R"({"BLOCK":256})");
  EXPECT_EQ(autotune_lookup(kernel_, larger.data(), &origin, nullptr), AUTOTUNE_OK);
  EXPECT_EQ(origin, AUTOTUNE_OTHER_SIZE);
  EXPECT_EQ(autotune_launch(kernel_, stream_, nullptr, all.data(), 4), AUTOTUNE_OK);
  EXPECT_EQ(download(y, 1000), Floats(1000, 4));
}

TEST_P(CApi, CountsMissesAndTellsOfThem) {
  ASSERT_EQ(create(), AUTOTUNE_OK);
  ASSERT_EQ(load(), AUTOTUNE_OK);
  std::string told;
  const auto tell = [](const char* kernel, const autotune_size* problem, const char* reason, void* user) {
    *static_cast<std::string*>(user) += fmt::format("{} {}={} {} {}", kernel, problem->name, problem->value,
                                                    problem[1].name == nullptr, reason);
  };
  ASSERT_EQ(autotune_session_on_miss(session_, tell, &told), AUTOTUNE_OK);
  const auto all = arguments(upload(Floats(1000, 0)));
  for (int i = 0; i < 3; ++i)
    EXPECT_EQ(autotune_launch(kernel_, stream_, nullptr, all.data(), 4), AUTOTUNE_OK);
  std::int64_t misses = 0;
  EXPECT_EQ(autotune_kernel_misses(kernel_, &misses), AUTOTUNE_OK);
  EXPECT_EQ(misses, 3);
  EXPECT_EQ(told, "axpy n=1000 true it has no exact winner for n=1000");
  EXPECT_TRUE(failed(autotune_kernel_misses(kernel_, nullptr), "null"));
}

TEST_P(CApi, RetunesVerifiesAndKeepsTagsApart) {
  ASSERT_EQ(create(), AUTOTUNE_OK);
  ASSERT_EQ(load(), AUTOTUNE_OK);
  ASSERT_EQ(autotune_tune(kernel_, nullptr), AUTOTUNE_OK);
  count_writes();
  const auto all = arguments(upload(Floats(1000, 0)));
  EXPECT_EQ(autotune_retune(kernel_, nullptr), AUTOTUNE_OK);
  EXPECT_EQ(autotune_retune_on(kernel_, stream_, nullptr, all.data(), 4), AUTOTUNE_OK);
  EXPECT_EQ(written("winners"), 2);
  const char* report = "";
  EXPECT_EQ(autotune_verify(kernel_, nullptr, &report), AUTOTUNE_OK);
  EXPECT_TRUE(mentions(std::string(report), {R"("checks":["outputs","probes"])", R"("lessons":[)"}));

  autotune_kernel* tagged = nullptr;
  ASSERT_EQ(autotune_kernel_with_tag(kernel_, "banded", &tagged), AUTOTUNE_OK);
  autotune_origin origin = AUTOTUNE_EXACT;
  EXPECT_EQ(autotune_lookup(tagged, nullptr, &origin, nullptr), AUTOTUNE_OK);
  EXPECT_EQ(origin, AUTOTUNE_OTHER_SIZE);
  autotune_kernel_destroy(tagged);
}

TEST_P(CApi, CompilesPlainFunctions) {
  ASSERT_EQ(create(), AUTOTUNE_OK);
  const std::array<const char*, 2> flags{"-DADDS=0", nullptr};
  ASSERT_EQ(autotune_compile(session_, kScriptedSource, "axpy", flags.data(), &function_), AUTOTUNE_OK);
  float* y = upload(Floats(1000, 5));
  const auto all = arguments(y);
  const std::array<std::int64_t, 3> shape{32, 1, 1};
  EXPECT_EQ(autotune_function_launch(function_, stream_, shape.data(), shape.data(), 0, all.data(), 4),
            AUTOTUNE_OK);
  EXPECT_TRUE(failed(autotune_function_launch(function_, stream_, nullptr, shape.data(), 0, all.data(), 4),
                     "'grid'"));
  EXPECT_EQ(download(y, 1000), Floats(1000, 2));
}

TEST_P(CApi, EachKindOfFailureHasItsStatus) {
  EXPECT_TRUE(failed(create("cahce", "x"), "cache"));
  EXPECT_TRUE(failed(create("jobs", "many"), "jobs is 'many'"));
  EXPECT_TRUE(failed(create("mode", "fast"), "fast"));
  set_variable("AUTOTUNE_WORKER", project_.path("no-worker"));
  ASSERT_EQ(create("mode", "tune"), AUTOTUNE_OK);
  EXPECT_TRUE(failed(autotune_kernel_load(session_, "missing.toml", nullptr, &kernel_), "missing.toml"));
  ASSERT_EQ(autotune_kernel_from_text(session_, scripted_spec("").c_str(),
                                      "__device__ int axpy = undeclared_name;", nullptr, &kernel_),
            AUTOTUNE_OK);
  EXPECT_TRUE(failed(autotune_tune(kernel_, nullptr), "no-worker", AUTOTUNE_BAD_ENVIRONMENT));
  const auto all = arguments(upload(Floats(1000, 0)));
  EXPECT_TRUE(failed(autotune_launch(kernel_, stream_, nullptr, all.data(), 4), "undeclared_name",
                     AUTOTUNE_NO_CONFIGURATION));
  EXPECT_TRUE(mentions(warned_, {"no-worker"}));
}

TEST_P(CApi, NullArgumentsAreNamed) {
  EXPECT_TRUE(failed(autotune_session_create(nullptr, nullptr, nullptr, nullptr), "'session'"));
  EXPECT_TRUE(failed(create("mode", nullptr), "'mode'"));
  EXPECT_TRUE(failed(autotune_session_wait(nullptr), "'session'"));
  EXPECT_TRUE(failed(load(), "'session'"));
  EXPECT_TRUE(failed(autotune_tune(nullptr, nullptr), "'kernel'"));
  EXPECT_TRUE(failed(autotune_lookup(nullptr, nullptr, nullptr, nullptr), "'kernel'"));
  EXPECT_TRUE(failed(autotune_launch(nullptr, stream_, nullptr, nullptr, 0), "'kernel'"));
  ASSERT_EQ(create(), AUTOTUNE_OK);
  ASSERT_EQ(load(), AUTOTUNE_OK);
  EXPECT_TRUE(failed(autotune_launch(kernel_, stream_, nullptr, nullptr, 4), "'args'"));
  EXPECT_TRUE(failed(autotune_tune_on(kernel_, stream_, nullptr, nullptr, 4), "'args'"));
  EXPECT_TRUE(failed(autotune_capture(kernel_, nullptr, stream_, nullptr, nullptr, 0), "'path'"));
  EXPECT_TRUE(failed(autotune_compile(session_, nullptr, "k", nullptr, &function_), "'source'"));
  autotune_kernel* other = kernel_;
  EXPECT_TRUE(failed(autotune_kernel_load(session_, nullptr, nullptr, &other), "'spec'"));
  EXPECT_EQ(other, nullptr);
}

TEST_P(CApi, TheLastErrorBelongsToItsThread) {
  autotune_session_wait(nullptr);
  std::thread([] {
    EXPECT_STREQ(autotune_last_error(), "");
    EXPECT_TRUE(failed(autotune_tune(nullptr, nullptr), "'kernel'"));
  }).join();
  ASSERT_EQ(create(), AUTOTUNE_OK);
  EXPECT_STREQ(autotune_last_error(), "the argument 'session' is null");
}

TEST_P(CApi, TakesAReferenceAJudgeAndAConfiguration) {
  ASSERT_EQ(create(), AUTOTUNE_OK);
  ASSERT_EQ(load(), AUTOTUNE_OK);
  const auto all = arguments(upload(Floats(1000, 1)));
  const auto tune = [&](auto derive, autotune_callback callback, const char* name) {
    autotune_kernel* checked = nullptr;
    EXPECT_EQ(derive(kernel_, name, callback, nullptr, &checked), AUTOTUNE_OK);
    const autotune_status status = autotune_tune_on(checked, stream_, nullptr, all.data(), all.size());
    autotune_kernel_destroy(checked);
    return status;
  };
  const autotune_callback add_two = [](const autotune_host_arg* args, size_t /*count*/,
                                       void* /*user*/) -> const char* {
    for (float& y : std::span(static_cast<float*>(args[3].data), args[3].bytes / sizeof(float))) y += 2;
    return nullptr;
  };
  const autotune_callback object = [](const autotune_host_arg* args, size_t /*count*/, void* /*user*/) {
    return args[3].type;
  };
  EXPECT_EQ(tune(autotune_kernel_with_reference, add_two, "right"), AUTOTUNE_OK) << autotune_last_error();
  EXPECT_TRUE(
      failed(tune(autotune_kernel_with_reference, object, "broken"), "the reference has failed: float32"));
  EXPECT_TRUE(failed(tune(autotune_kernel_with_judge, object, "harsh"),
                     "the judge rejects its outputs: float32", AUTOTUNE_NO_CONFIGURATION));

  const std::array<autotune_setting, 2> config{{{"BLOCK", "256"}, {}}};
  autotune_kernel* fixed = nullptr;
  const char* chosen = nullptr;
  ASSERT_EQ(autotune_kernel_with_config(kernel_, config.data(), &fixed), AUTOTUNE_OK);
  EXPECT_EQ(autotune_lookup(fixed, nullptr, nullptr, &chosen), AUTOTUNE_OK);
  EXPECT_TRUE(mentions(std::string(chosen), {R"("BLOCK":256)"}));
  autotune_kernel_destroy(fixed);
}

AUTOTUNE_ON_EACH_DRIVER(CApi);

}  // namespace
}  // namespace autotune::test
