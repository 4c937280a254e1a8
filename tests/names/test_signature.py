import random

import pytest

from sizediff.names.demangle import demangle
from sizediff.names.patterns import Pattern
from sizediff.names.signature import split, unqualified

# A name, the scopes around it (joined by spaces), and what it is called.
ITANIUM = [
    ("main", "", "main"),
    ("int a::B<int>::f<char>(long) const", "a B", "f"),
    ("a::B::~B()", "a B", "~B"),
    ("a::f[abi:cxx11](int)", "a", "f"),
    ("llvm::operator<<(llvm::raw_ostream&, int)", "llvm", "operator<<"),
    ("a::operator<<((anonymous namespace)::X)", "a", "operator<<"),
    ("_ZN2nsltIcEEbT_S1_", "ns", "operator<"),
    ("_ZN2nslsIcEEbT_S1_", "ns", "operator<<"),
    ("_ZN2nsgtIcEEbT_S1_", "ns", "operator>"),
    ("bool a::operator<<(anonymous namespace)::X>(int)", "a", "operator<"),
    ("a::B::operator->() const", "a B", "operator->"),
    ("operator new[](unsigned long)", "", "operator new[]"),
    ("a::B::operator c::D() const", "a B", "operator c::D"),
    ("_ZN2ns1AcvPFviEEv", "ns A", "operator void (*)(int)"),
    ("_ZN2ns1fIiEEDTplfp_fp_ET_", "ns", "f"),
    ("_ZN2ns1fIiEERA3_iT_", "ns", "f"),
    ("void (*a::f<int>(int))(char)", "a", "f"),
    ("a::f(int) const::$_0::operator()(long) const", "a", "operator()"),
    ("a::f()::'lambda'(int*) std::for_each<int*>(int*, int*)", "std", "for_each"),
    ("a::f() const::table (.rel)", "a", "table"),
    ("non-virtual thunk to a::B::f()", "a B", "f"),
    ("_ZTCN2ns1AE0_NS_1BE", "ns", "A"),
    ("_ZTIPKN2ns1AE", "ns", "A const*"),
]
MSVC = [
    ("??1?$V@H@ns@@QEAA@XZ", "ns V", "~V"),
    ("??6ns@@YAAEAVS@0@AEAV10@H@Z", "ns", "operator<<"),
    ("??$?MD@ns@@YAXD@Z", "ns", "operator<"),
    ("??BA@ns@@QEBA_NXZ", "ns A", "operator bool"),
    ("??BA@@QEBAP6AXH@ZXZ", "A", "operator void (__cdecl *)(int)"),
    ("?f@ns@@YAP6AXH@ZH@Z", "ns", "f"),
    ("?fp@ns@@3P6AXH@ZEA", "ns", "fp"),
    ("?f@A@@W7EAAXXZ", "A", "f"),
    ("??_GA@ns@@UEAAPEAXI@Z", "ns A", "`scalar deleting dtor'"),
    ("??_7A@ns@@6BB@@@", "ns A", "`vftable'"),
    ("??_R0?AVexception@std@@@8", "std", "exception"),
    ("??__Efoo@ns@@YAXXZ", "", "`dynamic initializer for 'ns::foo''"),
    ("?x@?1??f@ns@@YAXXZ@4HA", "ns", "x"),
    ("??R<lambda_1>@?0??f@ns@@YAXXZ@QEBA@XZ", "ns", "operator()"),
    ("WinMain@16", "", "WinMain"),
    ("`ns::f'::`1'::dtor$0", "ns", "dtor$0"),
]
RUST = [
    ("<alloc::vec::Vec<T> as core::ops::Drop>::drop", "alloc vec Vec", "drop"),
    ("<&mut a::B as c::D>::f::<u8>", "a B", "f"),
    ("<[u8] as core::fmt::Debug>::fmt", "core fmt Debug", "fmt"),
    ("<[(a::B, u8)]>::sort::<a::B>", "slice", "sort"),
    ("<fn(a::B) -> c::D as e::F>::g", "e F", "g"),
    ("<dyn a::B + c::Send as e::F>::g", "a B", "g"),
    ("a::f::<fn() -> u8>::{closure#0}", "a", "{closure#0}"),
    ("<a::f::{closure#3} as core::ops::FnOnce<()>>::call_once", "a", "call_once"),
    ("a::<impl b::T for c::S>::f", "a", "f"),
    ("core::fmt::impl$3::fmt<ref$<str$> >", "core fmt", "fmt"),
]
GO = [
    ("net/http.(*Server).Serve", "net/http Server", "Serve"),
    ("main.(*List[go.shape.int]).Push", "main List", "Push"),
    ("example.org/a/b-c.Map[example.org/x/y.T]", "example.org/a/b-c", "Map"),
    ("os.init.1", "os", "init.1"),
    ("runtime.memmove.abi0", "runtime", "memmove"),
    ("type:.eq.net/http.T", "type:.eq", "net/http.T"),
]
SWIFT_AND_OBJECTIVE_C = [
    ("$s4main3FooV3baryS2iF", "main Foo", "bar"),
    ("$s4main3FooV1xSivg", "main Foo", "x"),
    ("$s4main3fooyyFyycfU_", "main", "foo"),
    ("$s4main3FooV1loiySbAC_ACtFZ", "main Foo", "<"),
    ("$s4main3FooVAA1PA2aDP1fyyFTW", "main P", "f"),
    ("$sSa6appendyyxnFSi_Tg5", "Swift Array", "append"),
    ("$sSS4mainE5shoutSSyF", "Swift String", "shout"),
    ("-[Shape(Drawing) fill:with:]", "Shape", "fill:with:"),
    ("__12-[Shape fill]_block_invoke", "Shape", "fill"),
]


@pytest.mark.parametrize(("name", "scopes", "own"), ITANIUM + MSVC + RUST + GO + SWIFT_AND_OBJECTIVE_C)
def test_scopes_and_own_name(name, scopes, own):
    name = demangle(name)
    signature = split(name)
    assert (" ".join(signature.scopes), signature.unqualified, unqualified(name)) == (scopes, own, own)
    assert Pattern(f"*::{own}").matches_demangled(name)


@pytest.mark.parametrize(
    ("name", "qualified", "template", "tail"),
    [
        ("int a::B<int>::f<char>(long) const", "a::B<int>::f<char>", "a::B::f", "(long) const"),
        ("std::ostream::operator<<(long)", "std::ostream::operator<<", "std::ostream::operator<<", "(long)"),
        ("(anonymous namespace)::f(void (*)(int))", *["(anonymous namespace)::f"] * 2, "(void (*)(int))"),
        ("public: int __cdecl `anonymous namespace'::A::f(int)", *["`anonymous namespace'::A::f"] * 2, "(int)"),
        ("<a::B<T> as c::D<T>>::f::<u8>", "<a::B<T> as c::D<T>>::f::<u8>", "<a::B as c::D>::f", ""),
        ("main.Map[int,string]", "main.Map[int,string]", "main.Map", ""),
    ],
)
def test_spellings(name, qualified, template, tail):
    signature = split(name)
    assert (signature.qualified, signature.template, signature.tail) == (qualified, template, tail)


def test_any_text_has_a_path():
    tokens = [*"a<>()[]{}`' .*&/", "::", "operator", "operator ", " as ", "->", "'lambda'", " const", "`1'", " (."]
    generator = random.Random(1)
    for _ in range(5000):
        signature = split("".join(generator.choices(tokens, k=generator.randint(1, 9))))
        assert signature.qualified
        assert all(isinstance(scope, str) for scope in signature.scopes)


@pytest.mark.parametrize("unit", ["` ", "::<>", "<a::<", "(", "a."])
def test_a_huge_name_is_split(unit):
    """Work that grew with the square of the length would never end."""
    name = "a::" + unit * (200_000 // len(unit)) + ">"
    assert unqualified(name) == split(name).unqualified
