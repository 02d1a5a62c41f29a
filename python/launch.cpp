// The call of a Kernel or a Function.
#include <algorithm>

#include "native.hpp"

namespace autotune::python {
namespace {

/// The objects of a call, in the kernel's order.
class Operands {
 public:
  // NOLINTNEXTLINE(*-member-init): only the first `count_` of `few_` are read.
  Operands(PyObject* positional, std::size_t most) : count_(static_cast<std::size_t>(Py_SIZE(positional))) {
    if (std::max(count_, most) > few_.size()) [[unlikely]] {
      many_.resize(std::max(count_, most));
      objects_ = many_.data();
    }
    for (std::size_t i = 0; i < count_; ++i)
      objects_[i] = PyTuple_GetItem(positional, static_cast<Py_ssize_t>(i));
  }
  Operands(const Operands&) = delete;
  Operands& operator=(const Operands&) = delete;
  ~Operands() = default;

  [[nodiscard]] Objects all() const { return {objects_, count_}; }

  /// Takes the keywords that name the remaining arguments. The values of the `options` go to `values`.
  [[gnu::noinline]] void add(PyObject* keywords, const std::vector<std::string>& names,
                             std::initializer_list<std::string_view> options, PyObject** values) {
    const std::size_t given = std::min(count_, names.size());
    std::fill(objects_ + count_, objects_ + std::max(count_, names.size()), nullptr);
    PyObject *key = nullptr, *value = nullptr;
    for (Py_ssize_t at = 0; PyDict_Next(keywords, &at, &key, &value) != 0;) {
      const char* text = PyUnicode_AsUTF8AndSize(key, nullptr);
      if (text == nullptr) throw PythonError();
      const std::string_view word = text;
      const auto index = static_cast<std::size_t>(std::ranges::find(names, word) - names.begin());
      const auto* option = std::ranges::find(options, word);
      if (index >= given && index < names.size()) {
        objects_[index] = value;
        count_ = names.size();
      } else if (option != options.end()) {
        values[option - options.begin()] = value;
      } else {
        std::string known;
        for (const std::string& name : std::span(names).subspan(given)) known += name + ", ";
        for (const std::string_view name : options)
          known.append(name).append(name != options.end()[-1] ? ", " : "");
        refuse(index < given ? "a launch got two values for '" + names[index] + "'"
                             : "a launch takes the keywords " + known + ", and got '" + text + "'");
      }
    }
    for (std::size_t i = given; i < std::min(count_, names.size()); ++i)
      if (objects_[i] == nullptr) refuse("a launch lacks the argument '" + names[i] + "'");
  }

 private:
  [[noreturn]] static void refuse(const std::string& cause) {
    PyErr_SetObject(PyExc_TypeError, to_text(cause));
    throw PythonError();
  }

  std::size_t count_;
  std::vector<PyObject*> many_;
  PyObject** objects_ = few_.data();
  std::array<PyObject*, 32> few_;
};

template <class Launch>
PyObject* launch(PyObject* self, const Launch& queue) {
  try {
    const State& state = state_of(self);
    queue(state);
    if (state.reports->pending()) [[unlikely]]
      call_method(attribute(self, "_session"), "_report");
    return Py_NewRef(Py_None);
  } catch (const std::exception&) {
    raise_current();
    return nullptr;
  }
}

}  // namespace

[[gnu::hot, gnu::flatten]] PyObject* launch_kernel(PyObject* self, PyObject* positional, PyObject* keywords) {
  return launch(self, [&](const State& state) {
    const Kernel& kernel = made(state.kernel);
    Operands operands(positional, keywords != nullptr ? state.expected.names.size() : 0);
    std::array<PyObject*, 3> options{};
    if (keywords != nullptr)
      operands.add(keywords, state.expected.names, {"stream", "sizes", "workspace"}, options.data());
    const Arguments arguments(operands.all(), options[0], state.expected, options[2]);
    const std::optional<Problem> sizes =
        options[1] != nullptr ? std::optional(to_problem(options[1])) : std::nullopt;
    const LibraryCall call(self,
                           operands.all());  // Any launch may compile, tune, or wait for room in the queue.
    kernel.launch(arguments.stream(), sizes ? &*sizes : nullptr, arguments.values().data(),
                  arguments.values().size());
  });
}

PyObject* launch_function(PyObject* self, PyObject* positional, PyObject* keywords) {
  return launch(self, [&](const State& state) {
    const Function& function = made(state.function);
    Operands operands(positional, 0);
    std::array<PyObject*, 2> options{};
    if (keywords != nullptr) operands.add(keywords, {}, {"stream", "shared_bytes"}, options.data());
    const Objects objects = operands.all();
    if (objects.size() < 2) throw Error(Error::Kind::input, "a launch starts with a grid and a block");
    const LaunchShape shape{to_dim(objects[0]), to_dim(objects[1]),
                            options[1] != nullptr ? to_integer(options[1]) : 0};
    const Arguments arguments(objects.subspan(2), options[0], state.expected);
    const LibraryCall call(self);
    function.launch(arguments.stream(), shape, arguments.values().data(), arguments.values().size());
  });
}

}  // namespace autotune::python
