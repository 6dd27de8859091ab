"""The instructions to sweep. Each family is a fragment of PTX that leaves a result in `d`.

Its signature gives the types of `d` and of the sources `a`, `b`, `c` and `e`. T and R stand for each of the
types listed, and (x,y) for each of the alternatives. A fragment may also use the predicates `p` and `q`, `t`
of the result's type, `r` of 32 bits, `lane`, and the addresses of 16 bytes of its own: `cell`, `ours` and
`mine`, in global, shared and local memory.
"""

import itertools
import re
from dataclasses import dataclass


@dataclass(frozen=True)
class Form:
    text: str
    result: str
    sources: tuple[str, ...]


def _alternatives(text):
    parts = re.split(r"\(([^()]*)\)", text)
    choices = [part.split(",") if i % 2 else [part] for i, part in enumerate(parts)]
    return ["".join(chosen) for chosen in itertools.product(*choices)]


def expand(pattern, signature, types="-", results="-"):
    for t, r, text in itertools.product(types.split(), results.split(), _alternatives(pattern)):
        names = {"T": t, "R": r}
        text = re.sub(r"(?<=\.)[TR]\b", lambda found, names=names: names[found[0]], text)
        result, *sources = (names.get(kind, kind) for kind in signature.split())
        yield Form(text, result, tuple(sources))


SIGNED, UNSIGNED, BITS = "s16 s32 s64", "u16 u32 u64", "b16 b32 b64"
INTS, INTS_32, WIDE_INTS = f"{SIGNED} {UNSIGNED}", "s32 u32", "s32 u32 s64 u64"
ALL_INTS = f"s8 u8 {INTS}"
FLOATS, HALF, BRAIN = "f32 f64", "f16 f16x2", "bf16 bf16x2"
STORABLE = f"b8 {ALL_INTS} {BITS} {FLOATS}"
ROUND, WHOLE = "(.rn,.rz,.rm,.rp)", "(.rni,.rzi,.rmi,.rpi)"
ORDERED = "(eq,ne,lt,le,gt,ge)"
RELATION = "(eq,ne,lt,le,gt,ge,equ,neu,ltu,leu,gtu,geu,num,nan)"
IS_SPACE = "isspacep.(global,shared,shared::cta,shared::cluster,local,const,param)"
BOTH = "selp.u32 d, 1, 0, p; @q add.u32 d, d, 2"

INTEGER = [
    ("(add,sub,mul.lo,mul.hi,div,rem,min,max).T d, a, b", "T T T", INTS),
    ("(mad.lo,mad.hi,sad).T d, a, b, c", "T T T T", INTS),
    ("mul.wide.T d, a, b", "b32 T T", "s16 u16"),
    ("mul.wide.T d, a, b", "b64 T T", INTS_32),
    ("mad.wide.T d, a, b, c", "b32 T T b32", "s16 u16"),
    ("mad.wide.T d, a, b, c", "b64 T T b64", INTS_32),
    ("(abs,neg).T d, a", "T T", SIGNED),
    ("(add.sat,sub.sat,min.relu,max.relu).T d, a, b", "T T T", "s32"),
    ("(mad,mad24).hi.sat.T d, a, b, c", "T T T T", "s32"),
    ("mul24.(lo,hi).T d, a, b", "T T T", INTS_32),
    ("mad24.(lo,hi).T d, a, b, c", "T T T T", INTS_32),
    ("(dp4a,dp2a.lo,dp2a.hi).R.T d, a, b, c", "T T T T", INTS_32, INTS_32),
    ("(add,min,max).T d, a, b", "T T T", "s16x2 u16x2"),
    ("(min,max).relu.T d, a, b", "T T T", "s16x2"),
    ("add.cc.T t, a, b; addc(,.cc).T d, t, c", "T T T T", WIDE_INTS),
    ("add.cc.T t, a, b; addc.cc.T t, b, c; addc.T d, 0, 0", "T T T T", WIDE_INTS),
    ("sub.cc.T t, a, b; subc(,.cc).T d, t, c", "T T T T", WIDE_INTS),
    ("sub.cc.T t, a, b; subc.cc.T t, b, c; subc.T d, 0, 0", "T T T T", WIDE_INTS),
    ("mad.(lo,hi).cc.T t, a, b, c; madc.(lo,hi)(,.cc).T d, a, c, t", "T T T T", WIDE_INTS),
    ("add.cc.T t, a, c; madc.(lo,hi).cc.T t, a, b, c; addc.T d, 0, 0", "T T T T", WIDE_INTS),
    ("vabsdiff(2,4).T.T.T(,.add) d, a, b, c", "T T T T", "u32"),
]

LOGIC = [
    ("(and,or,xor).T d, a, b", "T T T", f"{BITS} pred"),
    ("(not,mov).T d, a", "T T", f"{BITS} pred"),
    ("cnot.T d, a", "T T", BITS),
    ("shl.T d, a, b", "T T count", BITS),
    ("shr.T d, a, b", "T T count", f"{BITS} {INTS}"),
    ("shf.(l,r).(wrap,clamp).T d, a, b, c", "T T T count", "b32"),
    ("(popc,clz).T d, a", "u32 T", "b32 b64"),
    ("brev.T d, a", "T T", "b32 b64"),
    ("bfind(,.shiftamt).T d, a", "u32 T", WIDE_INTS),
    ("bfe.T d, a, b, c", "T T count count", WIDE_INTS),
    ("bfi.T d, a, b, c, e", "T T T count count", "b32 b64"),
    ("prmt.b32(,.f4e,.b4e,.rc8,.ecl,.ecr,.rc16) d, a, b, c", "b32 b32 b32 b32"),
    ("lop3.b32 d, a, b, c, (0x1a,0x96,0xe8,0x01)", "b32 b32 b32 b32"),
    ("bmsk.(clamp,wrap).b32 d, a, b", "b32 count count"),
    ("szext.(clamp,wrap).T d, a, b", "T T count", INTS_32),
    ("and.b32 b, b, 31; rem.u32 c, c, 13; sub.s32 c, c, 6; fns.b32 d, a, b, c", "b32 b32 count count"),
]

FLOAT = [
    ("(add,sub,mul)(,.rn,.rz,.rm,.rp)(,.ftz)(,.sat).T d, a, b", "T T T", "f32"),
    ("(add,sub,mul)(,.rn,.rz,.rm,.rp).T d, a, b", "T T T", "f64"),
    (f"(fma,mad){ROUND}(,.ftz)(,.sat).T d, a, b, c", "T T T T", "f32"),
    (f"(fma,mad){ROUND}.T d, a, b, c", "T T T T", "f64"),
    (f"div{ROUND}(.f32,.ftz.f32) d, a, b", "f32 f32 f32"),
    (f"div{ROUND}.f64 d, a, b", "f64 f64 f64"),
    (f"(rcp,sqrt){ROUND}(.f32,.ftz.f32) d, a", "f32 f32"),
    (f"(rcp,sqrt){ROUND}.f64 d, a", "f64 f64"),
    ("(abs,neg)(,.ftz).T d, a", "T T", f"f32 {HALF}"),
    ("(abs,neg).T d, a", "T T", f"f64 {BRAIN}"),
    ("(min,max)(,.ftz)(,.NaN)(,.xorsign.abs).T d, a, b", "T T T", f"f32 {HALF}"),
    ("(min,max)(,.NaN)(,.xorsign.abs).T d, a, b", "T T T", BRAIN),
    ("(min,max).T d, a, b", "T T T", "f64"),
    ("copysign.T d, a, b", "T T T", FLOATS),
    ("(add,sub,mul)(,.rn)(,.ftz)(,.sat).T d, a, b", "T T T", HALF),
    ("(add,sub,mul)(,.rn).T d, a, b", "T T T", BRAIN),
    ("fma.rn(,.ftz)(,.sat,.relu).T d, a, b, c", "T T T T", HALF),
    ("fma.rn(,.relu).T d, a, b, c", "T T T T", BRAIN),
]

COMPARISON = [
    ("setp.(eq,ne).T d, a, b", "pred T T", BITS),
    (f"setp.{ORDERED}.T d, a, b", "pred T T", INTS),
    ("setp.(lo,ls,hi,hs).T d, a, b", "pred T T", UNSIGNED),
    (f"setp.{RELATION}.T d, a, b", "pred T T", f"{FLOATS} f16 bf16"),
    (f"setp.{RELATION}.ftz.T d, a, b", "pred T T", "f32 f16"),
    (f"setp.{RELATION}.T p|q, a, b; {BOTH}", "u32 T T", "f32 f16x2 bf16x2"),
    (
        f"setp.ne.(and,or,xor).T p|q, a, b, (c,!c); {BOTH}",
        "u32 T T pred",
        f"{INTS} {BITS} {FLOATS} f16x2 bf16x2",
    ),
    ("setp.ltu.(and,or,xor).T d, a, b, c", "pred T T pred", "f16 bf16"),
    ("set.(eq,ne).R.T d, a, b", "R T T", f"{INTS} {BITS} {FLOATS}", "u32 f32"),
    (f"set.{RELATION}.R.T d, a, b", "R T T", f"{HALF} {BRAIN}", "u32"),
    ("set.(lt,geu)(,.ftz).T.T d, a, b", "T T T", HALF),
    ("set.(lt,geu).R.T d, a, b", "R T T", "f32 f16", "bf16 f16"),
    ("set.(lt,geu).T.T d, a, b", "T T T", "bf16x2"),
    ("set.ne.(and,or,xor).s32.T d, a, b, !c", "s32 T T pred", f"{INTS} {BITS} {FLOATS} {HALF} {BRAIN}"),
    ("testp.(finite,infinite,number,notanumber,normal,subnormal).T d, a", "pred T", FLOATS),
    ("selp.T d, a, b, c", "T T T pred", f"{INTS} {BITS} {FLOATS}"),
    ("slct.R.T d, a, b, c", "R R R T", "s32 f32", "u16 b32 f32 f64"),
    ("slct.ftz.u32.f32 d, a, b, c", "u32 u32 u32 f32"),
]

CONVERSION = [
    ("cvt.R.T d, a", "R T", ALL_INTS, ALL_INTS),
    ("cvt.sat.R.T d, a", "R T", "s64", "s8 u8 s16 u16 s32 u32 u64"),
    ("cvt.sat.R.T d, a", "R T", "u64", "s8 u8 s16 u16 s32 u32 s64"),
    ("cvt.sat.R.T d, a", "R T", "s16 u16 s32 u32", "s8 u8"),
    ("cvt.sat.R.T d, a", "R T", "s8 s16 s32", UNSIGNED),
    ("cvt.sat.s8.u8 d, a", "s8 u8"),
    (f"cvt{ROUND}.R.T d, a", "R T", ALL_INTS, f"{FLOATS} f16"),
    (f"cvt{ROUND}.bf16.T d, a", "bf16 T", INTS),
    ("cvt.rn.sat.R.T d, a", "R T", "s32 u64", f"{FLOATS} f16"),
    (f"cvt{WHOLE}.R.T d, a", "R T", f"{FLOATS} f16", ALL_INTS),
    (f"cvt{WHOLE}.R.bf16 d, a", "R bf16", "-", INTS),
    (f"cvt{WHOLE}.ftz.R.f32 d, a", "R f32", "-", WIDE_INTS),
    ("cvt.rni.sat.R.T d, a", "R T", FLOATS, "u8 s32"),
    (f"cvt{WHOLE}.T.T d, a", "T T", f"{FLOATS} f16 bf16"),
    (f"cvt{WHOLE}(.ftz,.sat,.ftz.sat).f32.f32 d, a", "f32 f32"),
    ("cvt(,.ftz)(,.sat).R.T d, a", "R T", "f32", FLOATS),
    ("cvt(,.sat,.rni.sat).f64.f64 d, a", "f64 f64"),
    (f"cvt{ROUND}(,.ftz)(,.sat).f32.f64 d, a", "f32 f64"),
    (f"cvt{ROUND}.R.T d, a", "R T", FLOATS, "f16 bf16"),
    (f"cvt{ROUND}(.ftz,.sat).f16.f32 d, a", "f16 f32"),
    ("cvt(.rn,.rz)(.relu,.satfinite,.relu.satfinite).R.f32 d, a", "R f32", "-", "f16 bf16"),
    ("cvt(.rn,.rz)(,.relu)(,.satfinite).R.f32 d, a, b", "R f32 f32", "-", "f16x2 bf16x2"),
    ("cvt.R.T d, a", "R T", "f16 bf16", FLOATS),
    ("cvt(.ftz,.sat).f32.f16 d, a", "f32 f16"),
    ("cvt.ftz.f32.bf16 d, a", "f32 bf16"),
    ("cvt.rn.bf16.f16 d, a", "bf16 f16"),
    ("cvt.rn.f16.bf16 d, a", "f16 bf16"),
    ("cvt.rn.satfinite(,.relu).R.f32 d, a, a", "R f32", "-", "e4m3x2 e5m2x2"),
    ("cvt.rn.satfinite.R.f32 d, a, b", "R f32 f32", "-", "e4m3x2 e5m2x2"),
    ("cvt.rn.satfinite(,.relu).R.f16x2 d, a", "R f16x2", "-", "e4m3x2 e5m2x2"),
    ("cvt.rn(,.relu).f16x2.T d, a", "f16x2 T", "e4m3x2 e5m2x2"),
    ("cvt.pack.sat.(u16,s16).s32 d, a, b", "b32 s32 s32"),
    ("cvt.pack.sat.(u8,s8).s32.b32 d, a, b, c", "b32 s32 s32 b32"),
]

MOVEMENT = [
    ("mov.T d, a", "T T", f"{INTS} {FLOATS}"),
    ("mov.b32 d, {a, b}", "b32 b16 b16"),
    ("mov.b64 d, {a, b}", "b64 b32 b32"),
    ("mov.b64 d, {a, b, c, e}", "b64 b16 b16 b16 b16"),
    ("mov.b32 {d, _}, a", "b16 b32"),
    ("mov.b64 {_, d}, a", "b32 b64"),
    ("mov.b64 {_, t, d, _}, a", "b16 b64"),
    ("st(,.volatile).global.T [cell], a; ld.global(,.cg).T d, [cell]", "T T", STORABLE),
    ("st.shared.T [ours], a; ld.shared.T d, [ours]", "b64 T", ALL_INTS),
    ("st.local.v2.T [mine], {a, b}; ld.local.v2.T {t, d}, [mine]", "T T T", STORABLE),
    ("st.v4.T [cell], {a, b, c, e}; ld.v2.T {t, d}, [cell]", "T T T T T", "s8 u16 b32 f32"),
    ("st.release.gpu.T [cell], a; (membar.gl,fence.sc.cta); ld.acquire.sys.T d, [cell]", "T T", "u32"),
    ("(prefetch.global.L2,prefetchu.L1) [cell]; (ldu.global,ld.global.nc).T d, [table+808]", "T T", STORABLE),
    ("cvta.shared.u64 t, ours; st.u64 [t], a; cvta.to.shared.u64 t, t; ld.shared.u64 d, [t]", "u64 u64"),
    (
        f"cvta.shared.u64 a, ours; {IS_SPACE} d, a",
        "pred u64",
    ),
    (
        f"cvta.local.u64 a, mine; {IS_SPACE} d, a",
        "pred u64",
    ),
    (f"{IS_SPACE} d, cell", "pred u64"),
    (
        "st.v2.u64 [cell], {a, a}; membar.gl; cp.async.ca.shared(,::cta).global [ours], [cell], 8;"
        " cp.async.commit_group; cp.async.wait_group 0; ld.shared.u64 d, [ours]",
        "u64 u64",
    ),
    (
        "st.v2.u64 [cell], {a, a}; membar.gl; cp.async.cg.shared(,::cta).global [ours], [cell], 16, 11;"
        " cp.async.wait_all; ld.shared.u64 d, [ours+8]",
        "u64 u64",
    ),
    (
        ".reg .b64 how; createpolicy.fractional.L2::evict_last.b64 how, 0.5;"
        " st.global.L2::cache_hint.T [cell], a, how; ld.global.L2::cache_hint.T d, [cell], how",
        "T T",
        STORABLE,
    ),
]


def atomics(operations, types, bits=".T"):
    """What is left in memory, by `atom` and by `red`, and what `atom` gives."""
    for space, place in [("global", "cell"), ("shared", "ours")]:
        store, load = f"st.{space}{bits} [{place}], a;", f"; ld.{space}{bits} d, [{place}]"
        yield f"{store} atom.{space}.{operations}.T t, [{place}], b{load}", "T T T", types
        yield f"{store} red.{space}.{operations}.T [{place}], b{load}", "T T T", types
    yield f"st{bits} [cell], a; atom.acq_rel.gpu.{operations}.T d, [cell], b", "T T T", types


ATOMIC = [
    *atomics("add", f"{INTS_32} u64 {FLOATS}"),
    *atomics("add.noftz", "f16 bf16", ".b16"),
    *atomics("add.noftz", "f16x2 bf16x2", ".b32"),
    *atomics("(min,max)", WIDE_INTS),
    *atomics("(inc,dec)", "u32"),
    *atomics("(and,or,xor)", "b32 b64"),
    ("st.T [cell], a; atom.exch.T t, [cell], b; ld.T d, [cell]; sub.R d, d, t", "T T T", "b32", "u32"),
    ("st.T [cell], a; atom.exch.T t, [cell], b; ld.T d, [cell]; sub.R d, d, t", "T T T", "b64", "u64"),
    ("st.T [cell], a; atom.cas.T t, [cell], b, c; ld.T d, [cell]", "T T T T", BITS),
    (
        "st.v2.f32 [cell], {a, b}; red.global.add.v2.f32 [cell], {b, c}; ld.f32 d, [cell+(0,4)]",
        "f32 f32 f32 f32",
    ),
    (
        "st.v4.f32 [cell], {a, b, c, a}; atom.global.add.v4.f32 {t, t, d, t}, [cell], {b, c, b, b};"
        " ld.f32 t, [cell+12]; xor.b32 d, d, t",
        "f32 f32 f32 f32",
    ),
]

PARTED = "setp.lt.u32 p, lane, 11; selp.b32 r, 0x7ff, 0xfffff800, p;"
SOMETIMES = "setp.ne.u32 p, a, 1;"
ARRIVALS = (
    "mbarrier.init.shared.b64 [ours], 3; mbarrier.arrive.noComplete.shared.b64 t, [ours], 1;"
    " mbarrier.(arrive,arrive_drop).shared.b64 t, [ours]; @a mbarrier.arrive.shared.b64 t, [ours];"
)

COOPERATION = [
    ("shfl.sync.(up,down,bfly,idx).b32 d, a, b, (0,31,0x1800,0x181f,0x1c02), -1", "b32 b32 count"),
    ("shfl.sync.(up,down,bfly,idx).b32 r|d, a, b, (0,31,0x1800,0x181f,0x1c02), -1", "pred b32 count"),
    ("setp.lt.u32 p, a, 0x7fffff00; vote.sync.(all,any,uni).pred d, (p,!p), -1", "pred u32 u32"),
    (f"{PARTED} vote.sync.ballot.b32 d, (a,!a), r", "b32 pred"),
    (f"{PARTED} match.any.sync.T d, a, r", "b32 T T", "b32 b64"),
    (f"{PARTED} match.all.sync.T d|q, a, r; @q not.b32 d, d", "b32 T T", "b32 b64"),
    (f"{PARTED} redux.sync.(add,min,max).T d, a, r", "T T", INTS_32),
    (f"{PARTED} redux.sync.(and,or,xor).T d, a, r", "T T", "b32"),
    ("elect.sync d|p, -1; @p add.u32 d, d, 100", "u32 u32"),
    ("bar.warp.sync -1; activemask.b32 d", "b32 u32"),
    (f"{SOMETIMES} (bar,barrier).red.popc.u32 d, 1, (p,!p)", "u32 u32 u32"),
    (f"{SOMETIMES} (bar,barrier).red.(and,or).pred d, 2, (p,!p)", "pred u32 u32"),
    (f"{SOMETIMES} (bar,barrier).red.popc.u32 d, 3, 64, p", "u32 u32 u32"),
    (f"{SOMETIMES} (bar,barrier).red.(and,or).pred d, 4, 64, p", "pred u32 u32"),
    (f"{ARRIVALS} mbarrier.test_wait.shared.b64 p, [ours], t; selp.u64 d, 1, 0, p", "u64 pred"),
    (f"{ARRIVALS} mbarrier.test_wait.parity.shared.b64 p, [ours], (0,1); selp.u64 d, 1, 0, p", "u64 pred"),
    (
        "mbarrier.init.shared.b64 [ours], 1; cp.async.mbarrier.arrive.shared.b64 [ours];"
        " cp.async.mbarrier.arrive.noinc.shared.b64 [ours]; nanosleep.u32 100000;"
        " mbarrier.try_wait.parity.shared.b64 d, [ours], 0; mbarrier.inval.shared.b64 [ours]",
        "pred u32",
    ),
    ("mov.u32 d, %(laneid,lanemask_eq,lanemask_lt,lanemask_le,lanemask_gt,lanemask_ge)", "u32 u32"),
    (
        "mov.u32 d, %(tid,ntid,ctaid,nctaid,clusterid,nclusterid,cluster_ctaid,cluster_nctaid).(x,y)",
        "u32 u32",
    ),
    (
        "and.b32 r, a, 1; list: .branchtargets one, two; brx.idx r, list; one: mov.u32 d, 5; bra end;"
        " two: mov.u32 d, a; setp.eq.u32 p, a, 7; @p exit; end: add.u32 d, d, 1",
        "u32 u32",
    ),
    ("nanosleep.u32 1; griddepcontrol.(wait,launch_dependents); mov.u32 d, a", "u32 u32"),
]

FAMILIES = {
    " ".join([pattern, "/", *types]): list(expand(pattern, *types))
    for pattern, *types in INTEGER + LOGIC + FLOAT + COMPARISON + CONVERSION + MOVEMENT + ATOMIC + COOPERATION
}

# Only what kind of value these give at the edges is recorded. test_approximations.py bounds their errors.
APPROXIMATE = {
    " ".join([pattern, "/", *types]): list(expand(pattern, *types))
    for pattern, *types in [
        ("div.(approx,full)(,.ftz).T d, a, b", "T T T", "f32"),
        ("(rcp,sqrt,rsqrt,sin,cos,lg2,ex2).approx(,.ftz).T d, a", "T T", "f32"),
        ("tanh.approx.T d, a", "T T", f"f32 {HALF} {BRAIN}"),
        ("(rsqrt.approx,rsqrt.approx.ftz,rcp.approx.ftz).T d, a", "T T", "f64"),
        ("ex2.approx.T d, a", "T T", HALF),
        ("ex2.approx.ftz.T d, a", "T T", BRAIN),
    ]
}
