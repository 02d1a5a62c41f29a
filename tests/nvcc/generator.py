"""Makes sources that mix host and device declarations, and whose kernel stores facts about them."""

import random

NUMBERS = [
    "char",
    "short",
    "int",
    "long",
    "float",
    "double",
    "bool",
    "int64_t",
    "uint16_t",
    "size_t",
    "int_fast32_t",
    "float2",
    "float3",
    "ulonglong2",
]
INTEGERS = [
    "char",
    "short",
    "int",
    "unsigned",
    "long",
    "long long",
    "int64_t",
    "uint64_t",
    "size_t",
    "intptr_t",
]
HEADERS = [
    "cfloat",
    "float.h",
    "climits",
    "cmath",
    "cstdlib",
    "cerrno",
    "endian.h",
    "sys/param.h",
    "unistd.h",
    "iostream",
    "algorithm",
    "cuda.h",
]
MACROS = [
    "__GNUC__",
    "__linux__",
    "__x86_64__",
    "__aarch64__",
    "_WIN32",
    "_MSC_VER",
    "__clang__",
    "__NVCC__",
    "__CUDACC__",
    "__LP64__",
    "__GLIBC__",
    "__SIZEOF_LONG__",
    "__SIZEOF_POINTER__",
    "__CHAR_BIT__",
    "__BYTE_ORDER__",
    "__BYTE_ORDER",
    "__ELF__",
    "__unix__",
    "__EDG__",
    "__WORDSIZE",
    "INT_MAX",
    "LONG_MAX",
    "SIZE_MAX",
    "UINT32_MAX",
    "RAND_MAX",
    "EOF",
    "EXIT_FAILURE",
    "FLT_RADIX",
    "DBL_DIG",
    "CUDART_VERSION",
    "CUDA_VERSION",
    "PATH_MAX",
    "BUFSIZ",
    "__STDC_HOSTED__",
    "_GLIBCXX_RELEASE",
    "NDEBUG",
    "__cplusplus",
    "__CUDA_ARCH__",
    "USE_DOUBLE",
]
TRAITS = [
    "is_trivially_copyable",
    "is_trivially_destructible",
    "is_default_constructible",
    "is_copy_constructible",
    "is_copy_assignable",
    "is_standard_layout",
    "is_polymorphic",
    "is_aggregate",
    "is_empty",
    "is_trivial",
]
# In each of these, @ stands for the class.
MEMBERS = [
    "@() {}",
    '@() { puts("made"); }',
    "@() = default;",
    "__host__ @() = default;",
    "__host__ __device__ @() {}",
    'explicit @(int) { puts(""); }',
    "@(const std::string&) {}",
    '@(const @&) { puts("copied"); }',
    "@(const @&) = delete;",
    '~@() { puts("gone"); }',
    "~@() {}",
    "virtual ~@() { std::cout << 1; }",
    "@& operator=(const @&) { return *this; }",
    "int size() const { return 1; }",
    "__host__ void print(std::ostream& out) const { out << 1; }",
    "std::string text() const { return {}; }",
    "virtual void draw() { std::cout << 1; }",
    "__device__ int get() const { return 1; }",
    "static int count;",
    "friend std::ostream& operator<<(std::ostream& out, const @&) { return out; }",
    "using Values = std::vector<int>;",
]
NOISE = [
    "static std::vector<float> @_values(8);",
    'const std::string @_name = "a } b";',
    "struct @_timer { std::string name; double seconds() const { return name.size(); } };",
    "template <class T> void @_show(const T& value) { std::cout << value; }",
    "typedef struct { FILE* file; } @_log;",
    "#define @_CHECK(call) do { if (call) exit(1); } while (0)\nvoid @_check() { @_CHECK(cudaDeviceSynchronize()); }",
    "__global__ void @_other(int* x) { *x = 1; }\nvoid @_launch(int* x) { @_other<<<1, 1>>>(x); }",
    "namespace @_host { inline int parse(const char* text) { return std::stoi(text); } }",
]
OPENING = """#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <iostream>
#include <string>
#include <type_traits>
#include <vector>
template <class T, class = void> struct HasSize : std::false_type {};
template <class T> struct HasSize<T, std::void_t<decltype(&T::size)>> : std::true_type {};
"""


class Source:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.facts = []
        self.classes = []

    def pick(self, choices):
        return self.random.choice(choices)

    def condition(self):
        macro = self.pick(MACROS)
        return self.pick(
            [f"defined({macro})", f"!defined {macro}", f"{macro} > {self.pick([0, 4, 8, 1234, 12000])}"]
        )

    def branches(self, name):
        test = self.condition() + self.pick(["", f" && {self.condition()}", f" || {self.condition()}"])
        first, second = self.random.sample(NUMBERS, 2)
        self.facts.append(f"sizeof({name})")
        return f"#if {test}\ntypedef {first} {name};\n#else\nusing {name} = {second}[3];\n#endif"

    def field(self, name):
        number = self.pick(NUMBERS)
        usual = [f"{number} {name};"] * 6 + [f"{number} {name}[3];", f"{number} {name}{{}};"]
        rare = [
            f"unsigned {name} : 5;",
            f"alignas(16) int {name};",
            f"std::vector<int>* {name};",
            f"FILE* {name};",
        ]
        return self.pick(usual + rare)

    def a_class(self, name):
        members, kinds = [], set()
        for member in self.random.sample(MEMBERS, self.random.randrange(4)):
            kind = next((part for part in ("~@", "@()", "@(const @") if part in member), member)
            if kind not in kinds:
                kinds.add(kind)
                members.append(member.replace("@", name))
        fields = [self.field(f"{name}_{i}") for i in range(self.random.randrange(4))]
        base = f" : {self.pick(self.classes)}" if self.classes and self.random.random() < 0.3 else ""
        attribute = self.pick([""] * 5 + ["__align__(32) ", "__attribute__((aligned(32))) "])
        access = self.pick([""] * 4 + ["protected:"])
        self.classes.append(name)
        self.facts += [
            f"sizeof({name})",
            f"alignof({name})",
            f"sizeof({name}_more)",
            f"HasSize<{name}>::value",
        ]
        self.facts += [f"std::{trait}<{name}>::value" for trait in self.random.sample(TRAITS, 3)]
        body = "\n  ".join([*members, access, *fields])
        return (
            f"struct {attribute}{name}{base} {{\n  {body}\n}};\nstruct {name}_more : {name} {{ char last; }};"
        )

    def offsets(self, name):
        self.facts += [f"offsetof({name}, c)", f"std::integral_constant<size_t, offsetof({name}, b)>::value"]
        fields = " ".join(f"{self.pick(NUMBERS)} {field};" for field in "abc")
        text = f"struct {name} {{ {fields} }};"
        return self.pick([text, f"#pragma pack(push, 2)\n{text}\n#pragma pack(pop)"])

    def overloads(self, name):
        lines = [f"template <class T> __device__ char {name}(T) {{ return 0; }}"]
        for index, parameter in enumerate(
            self.random.sample(["short", "int", "long", "long long", "double"], 3)
        ):
            result = ["short", "int", "double"][index]
            mark = self.pick(["__device__", "__host__ __device__", "", "static", "__host__ inline"])
            lines.append(f"{mark} {result} {name}({parameter}) {{ return {index}; }}")
        self.facts += [f"sizeof({name}(({self.pick(INTEGERS)})1))" for _ in range(2)]
        return "\n".join(lines)

    def specialisations(self, name):
        lines = [f"template <class T> struct {name} {{ static constexpr int value = 0; }};"]
        special = self.random.sample(["long", "long long", "unsigned long", "int", "std::string"], 3)
        lines += [
            f"template <> struct {name}<{one}> {{ static constexpr int value = {i + 1}; }};"
            for i, one in enumerate(special)
        ]
        self.facts += [f"{name}<{self.pick(INTEGERS)}>::value" for _ in range(2)]
        return "\n".join(lines)

    def constants(self, name):
        value = self.pick(
            ["INT_MAX / 3", "sizeof(intmax_t)", "UINT64_MAX >> 40", "EXIT_FAILURE", "M_PI * 1000", "1'024"]
        )
        inner = self.pick(
            [f"const long {name} = 7;", f"constexpr char {name} = 5;", f"short {name} = 3;", ""]
        )
        self.facts += [f"{name}", f"{name}_space::size()"]
        return (
            f"{self.pick(['const', 'constexpr', 'static const'])} int {name} = {value};\n"
            f"namespace {name}_space {{ {inner} __device__ int size() {{ return sizeof({name}); }} }}"
        )

    def mathematics(self, name):
        function = self.pick(["pow", "fmax", "std::fmin", "atan2", "std::pow", "fmod", "max"])
        first, second = (self.pick(["1.f", "1.0", "1"]) for _ in range(2))
        if function == "max":
            second = first
        single = self.pick(["std::sqrt", "isnan", "std::abs", "signbit", "std::isfinite", "floor"])
        self.facts += [f"sizeof({name})", f"sizeof({single}({first}))"]
        return f"using {name} = decltype({function}({first}, {second}));"

    def macros(self, name):
        number = self.pick(["short", "double", "int64_t"])
        self.facts.append(f"{name}_{number}()")
        return (
            f"#define {name}_BOTH(T) void {name}_print_##T() {{ puts(#T); }} \\\n"
            f"  __device__ int {name}_##T() {{ return sizeof(T); }}\n{name}_BOTH({number})"
        )

    def text(self):
        kinds = [self.branches] * 3 + [self.a_class] * 4
        kinds += [
            self.offsets,
            self.overloads,
            self.specialisations,
            self.constants,
            self.mathematics,
            self.macros,
        ]
        parts = [f"#include <{header}>" for header in self.random.sample(HEADERS, self.random.randrange(3))]
        parts.append(OPENING)
        for index in range(self.random.randrange(3, 8)):
            parts.append(self.pick(kinds)(f"d{index}"))
            if self.random.random() < 0.5:
                parts.append(self.pick(NOISE).replace("@", f"h{index}"))
        stores = "".join(f"  o[{index}] = {fact};\n" for index, fact in enumerate(self.facts))
        parts.append(f'extern "C" __global__ void k(unsigned* o) {{\n{stores}}}')
        return "\n".join(parts) + "\n"


def generated(seed):
    return Source(seed).text()
