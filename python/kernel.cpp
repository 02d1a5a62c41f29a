// The methods of _core.Kernel and _core.Function.
#include "native.hpp"

namespace autotune::python {
namespace {

const Kernel& kernel_of(PyObject* self) { return made(state_of(self).kernel); }

/// Makes `self` stand for `kernel`, which comes from the session or the kernel `origin`.
Object adopt(PyObject* self, PyObject* origin, Kernel kernel) {
  State& state = state_of(self);
  if (state.kernel) throw Error(Error::Kind::input, "this kernel has been made already");
  state.reports = state_of(origin).reports;
  state.expected.as_views = kernel.has_shapes();
  return to_python(state.kernel.emplace(std::move(kernel)).arguments());
}

Object name_arguments(PyObject* self, Objects given) {
  state_of(self).expected.names = to_strings(given[0]);
  return Object::none();
}

Object load(PyObject* self, Objects given) {
  const std::string spec = to_string(given[1]);
  const auto source = given[2] != Py_None ? std::optional(to_string(given[2])) : std::nullopt;
  const Values constants = to_values(given[3]);
  return adopt(self, given[0], with_session(given[0], [&](const Session& session) {
                 return source ? session.kernel_from_text(spec, *source, constants)
                               : session.kernel(spec, constants);
               }));
}

Object build(PyObject* self, Objects given) {
  const std::string source = to_string(given[1]);
  SpecBuilder builder =
      given[2] == Py_True ? SpecBuilder::from_file(source) : SpecBuilder::from_source(source);
  for (const Object& key : items_of(given[3]))
    builder.set(to_string(key), to_setting(Object(PyObject_GetItem(given[3], key)), to_string(key)));
  return adopt(self, given[0],
               with_session(given[0], [&](const Session& session) { return session.kernel(builder); }));
}

/// Makes `self` what `derive` makes of the kernel `origin`.
template <class Derive>
Object derived(PyObject* self, PyObject* origin, const Derive& derive) {
  const Kernel& kernel = kernel_of(origin);
  return adopt(self, origin, without_gil(self, [&] { return derive(kernel); }));
}

Object with_tag(PyObject* self, Objects given) {
  return derived(self, given[0],
                 [tag = to_string(given[1])](const Kernel& kernel) { return kernel.with_tag(tag); });
}

Object with_config(PyObject* self, Objects given) {
  return derived(self, given[0],
                 [config = to_values(given[1])](const Kernel& kernel) { return kernel.with_config(config); });
}

std::string ask_callback(const HostArguments& host) {
  return LibraryCall::call_back([&](PyObject* self, Objects arguments) {
    const Object objects(PyList_New(0));
    for (PyObject* argument : arguments)
      if (PyList_Append(objects, argument) != 0) throw PythonError();
    return to_string(call_method(self, "_callback", objects, to_python(host.all())));
  });
}

Object with_callback(PyObject* self, Objects given) {
  return derived(
      self, given[0], [name = to_string(given[1]), judges = given[2] == Py_True](const Kernel& kernel) {
        return judges ? kernel.with_judge(name, ask_callback) : kernel.with_reference(name, ask_callback);
      });
}

Retune retune_of(PyObject* force) { return force == Py_True ? Retune::force : Retune::if_needed; }

/// For a member function that takes a problem, or nothing.
template <auto kMember>
Object ask(PyObject* self, Objects given) {
  const Kernel& kernel = kernel_of(self);
  if constexpr (std::is_invocable_v<decltype(kMember), const Kernel&>)
    return to_python(without_gil(self, [&] { return (kernel.*kMember)(); }));
  else
    return to_python(
        without_gil(self, [&, problem = to_problem(given[0])] { return (kernel.*kMember)(problem); }));
}

Object tune(PyObject* self, Objects given) {
  return to_python(
      without_gil(self, [&kernel = kernel_of(self), problem = to_problem(given[0]),
                         retune = retune_of(given[1])] { return kernel.tune(problem, retune); }));
}

/// `given` has an option, the stream, the sizes, and then the kernel's arguments.
template <class Work>
auto with_arguments(PyObject* self, Objects given, const Work& work) {
  const Kernel& kernel = kernel_of(self);
  const Arguments arguments(given.subspan(3), given[1], state_of(self).expected);
  const std::vector<Arg> values(arguments.values().begin(), arguments.values().end());
  const Problem problem = to_problem(given[2]);
  return without_gil(
      self, [&] { return work(kernel, arguments.stream(), values, problem); }, given.subspan(3));
}

Object tune_on(PyObject* self, Objects given) {
  return to_python(
      with_arguments(self, given, [retune = retune_of(given[0])](const Kernel& kernel, const auto&... call) {
        return kernel.tune_on(call..., retune);
      }));
}

Object capture(PyObject* self, Objects given) {
  with_arguments(self, given, [path = to_string(given[0])](const Kernel& kernel, const auto&... call) {
    kernel.capture(path, call...);
  });
  return Object::none();
}

Object save_spec(PyObject* self, Objects given) {
  without_gil(self, [&kernel = kernel_of(self), path = to_string(given[0])] { kernel.save_spec(path); });
  return Object::none();
}

Object compile(PyObject* self, Objects given) {
  const std::string source = to_string(given[1]), name = to_string(given[2]);
  const std::vector<std::string> options = to_strings(given[3]);
  state_of(self).reports = state_of(given[0]).reports;
  state_of(self).function =
      with_session(given[0], [&](const Session& session) { return session.compile(source, name, options); });
  return Object::none();
}

}  // namespace

PyMethodDef* kernel_methods() {
  static std::array methods{method<load>("_load"),
                            method<build>("_build"),
                            method<with_tag>("_with_tag"),
                            method<with_config>("_with_config"),
                            method<with_callback>("_with_callback"),
                            method<name_arguments>("_name_arguments"),
                            method<tune>("_tune"),
                            method<tune_on>("_tune_on"),
                            method<capture>("_capture"),
                            method<save_spec>("_save_spec"),
                            method<ask<&Kernel::verify>>("_verify"),
                            method<ask<&Kernel::lookup>>("_lookup"),
                            method<ask<&Kernel::workspace_bytes>>("_workspace_bytes"),
                            method<ask<&Kernel::misses>>("_misses"),
                            method<ask<&Kernel::results>>("_results"),
                            method<ask<&Kernel::report>>("_report"),
                            PyMethodDef()};
  return methods.data();
}

PyMethodDef* function_methods() {
  static std::array methods{method<compile>("_compile"), PyMethodDef()};
  return methods.data();
}

}  // namespace autotune::python
