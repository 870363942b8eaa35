from pathlib import Path

import pytest

from guru import GuruError
from guru.ptx.module import Module
from guru.ptx.syntax import Address, Group, Name, Not, Offset, Pair, Real, Register, Vector
from tests.kernels import EXAMPLES, HEADER


def module_of(text):
    return Module(text, Path("k.ptx"))


def body_of(body):
    return module_of(
        f"{HEADER}.entry k() {{\n.reg .b32 a, b, %r<4>;\n.reg .pred p;\n{body}\n}}"
    ).kernel()


def test_any_opcode_and_modifiers_parse():
    [made_up] = body_of(
        "@!p frob.2d.L2::128B.shared::cta.NaN .b32 a|p, {b, _}, [a+-4];"
    ).instructions
    assert (made_up.opcode, made_up.line) == ("frob", 7)
    assert made_up.modifiers == ("2d", "L2::128B", "shared::cta", "NaN", "b32")
    pair, vector, address = made_up.operands
    assert isinstance(made_up.guard, Not)
    assert pair == Pair(address.base, made_up.guard.operand)
    assert isinstance(vector, Vector) and vector.items[1] == Name("_")
    assert address == Address(pair.first, -4)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("0x1F", 31), ("017", 15), ("0b101", 5), ("42U", 42), ("-7", -7), ("WARP_SZ", 32),
        ("1 + 2 * 3 << 1", 14), ("(1 + 2) * -3", -9), ("-7 / 2", -3), ("~0 & 6 | 1", 7),
        ("1.5e1", Real(15.0)), ("0f3FC00000", Real(1.5, 0x3FC00000)),
        ("0d4000000000000000", Real(2.0)),
    ],
)  # fmt: skip
def test_constants(text, value):
    assert body_of(f"mov.b32 a, {text};").instructions[0].operands[1] == value


def test_scopes_have_their_own_names():
    kernel = body_of(
        "mov.b32 a, 1; { .reg .b16 a; L: mov.b16 a, 2; bra L; } { L: bra L; } mov.b32 a, %r3;"
    )
    first, inner, back, other_back, last = (i.operands[0] for i in kernel.instructions)
    assert first is last and inner is not first and inner.type.name == "b16"
    assert (kernel.labels[back], kernel.labels[other_back]) == (1, 3)


def test_a_numbered_register_beyond_its_count_is_not_declared():
    inside, outside = body_of("mov.b32 %r3, %r4;").instructions[0].operands
    assert isinstance(inside, Register) and outside == Name("%r4")


def test_what_real_compilers_emit():
    module = module_of(
        """.version 7.0 /* { */
        .target sm_90a, texmode_independent, debug
        .file 1 "C:\\src\\{a}.cu", 1700000000, 321
        .extern .func (.param .b32 r) vprintf(.param .b64 f, .param .b64 v);
        .visible .func old (.param .s32 x)
        .global .align 8 .u64 table[] = {generic(text)+1, 0};
        .const .b8 text[2][2] = {{1, 2}, {3}};
        .extern .shared .align 16 .b8 dynamic[];
        .weak .func stop() .noreturn { trap; }
        .visible .entry k(.param .u64 .ptr.global.align 16 p, .param .align 8 .b8 s[24])
        .maxntid 256, 1, 1 .minnctapersm 2 // .entry fake() {
        {
            .reg .v2 .f32 v; .reg .b64 f;
            .loc 1 5 3, function_name $L__info_string0+4, inlined_at 1 9 1
            .pragma "nounroll";
            proto: .callprototype (.param .b32 _) _ (.param .b64 _);
            mov.f32 v.y, 1.0; mov.u64 f, table[1];
            call.uni (v.x),
                f, // the target
                (f), proto;
        end: }
        .section .debug_info { .b32 .debug_abbrev
        .b8 1 }
        .section .debug_loc { }
        """
    )
    kernel = module.kernel()
    assert module.kernel_names == ["k"] and list(module.spans) == ["stop", "k"]
    assert module.address_bits == 32
    assert [(p.size_bytes, p.align) for p in kernel.params] == [(8, 8), (24, 8)]
    assert kernel.directives == {"maxntid": (256, 1, 1), "minnctapersm": (2,)}
    assert module.variables["table"].shape == (2,)
    component, element, call = kernel.instructions
    assert element.operands[1] == Offset(module.variables["table"], 8)
    assert component.operands[0].name == "v.y" and isinstance(call.operands[0], Group)
    assert (call.line, call.end_line, call.text) == (18, 20, "call.uni (v.x), f, (f), proto")


@pytest.mark.parametrize(
    ("body", "line", "cause"),
    [
        ("mov.b32 a, 1\nmov.b32 b, 2;", 7, "a ; is missing after 1"),
        ("\nadd.s32 a, , b;", 8, "unexpected ,"),
        ("mov.b32 a, #1;", 7, "unexpected character '#'"),
        ("mov.b32 a, 1 / 0;", 7, "/ cannot be applied"),
        ("mov.b32 a, 09;", 7, "09 is not a number"),
        (".reg .x32 c;", 7, "c needs a known type"),
        ("L:\nL: ret;", 8, "label L is defined twice"),
        ("{ ret;", 4, "never closed"),
        ("{" * 100 + "}" * 100, 4, "limit of 64"),
        ("mov.b32 a, " + "(" * 5000 + "a" + ")" * 5000 + ";", 7, "limit of 64"),
    ],
)
def test_syntax_errors_name_their_line(body, line, cause):
    with pytest.raises(GuruError, match=f"k.ptx:{line}: ") as error:
        body_of(body)
    assert cause in error.value.cause


def test_a_broken_function_does_not_keep_another_from_being_read():
    module = module_of(f"{HEADER}.entry bad() {{ ?? }}\n.entry good() {{ ret; }}")
    assert len(module.kernel("good").instructions) == 1


def test_a_bom_crlf_and_other_encodings_in_comments_change_nothing(tmp_path):
    clean = Module.read(EXAMPLES / "reference.ptx")
    saved = b"\xef\xbb\xbf" + clean.text.replace("\n", "\r\n").encode().replace(b"NVVM", b"caf\xe9")
    (tmp_path / "k.PTX").write_bytes(saved)
    listings = (
        [(i.line, i.text) for name in m.kernel_names for i in m.kernel(name).instructions]
        for m in (clean, Module.read(tmp_path / "k.PTX"))
    )
    assert next(listings) == next(listings)


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"", "is empty"), (HEADER.encode("utf-16"), "UTF-16"), (b"Dear sir,", "syntax error")],
)
def test_files_that_are_not_ptx(tmp_path, content, cause):
    (tmp_path / "k.ptx").write_bytes(content)
    with pytest.raises(GuruError, match=cause):
        Module.read(tmp_path / "k.ptx").kernel()
