//! Fetches ahead what a long loop reaches through a list of indices, if it also scatters adjoints.
//!
//! Such an iteration is long and waits for memory twice, so the processor cannot look far enough by itself.

use crate::analysis::affine::Affine;
use crate::ir::*;

/// These count the places that iterations reach. A loop that is not long finds its data in the cache.
const AHEAD: u64 = 64;
const LONG: u64 = 1 << 21;
const MOST: usize = 32;

pub fn scatters(func: &mut Func) {
    Builder::new(func).rewrite(Func::BODY, &mut |b, inst| {
        let is_inner = b[inst].op == Op::For && b.is_innermost(inst);
        let addresses = if is_inner { scattered(b, inst) } else { Vec::new() };
        if addresses.is_empty() {
            return b.keep(inst);
        }
        let [ahead, long] = [AHEAD, LONG].map(|places| b.index(places / addresses.len() as u64));
        let is_short = b.compare(Predicate::LT, b.trips(inst), long);
        b.version(inst, is_short, |b, copy| b.keep(copy));
        fetch(b, inst, ahead, addresses);
    });
}

fn fetch(b: &mut Builder, inst: Inst, ahead: Value, addresses: Vec<Value>) {
    let (outer, body) = (b.region, b[inst].regions[0]);
    let (insts, index) = (b.reopen(body), b[body].params[0]);
    let later = b.wrapping(IntOp::Add, index, ahead);
    let comes = b.compare(Predicate::LT, later, b.trips(inst));
    b.when(comes, |b| {
        let mut copier = Copier([(index, later)].into_iter().collect());
        for address in addresses {
            let address = copier.outside(b, address, body);
            b.inst(Op::Prefetch, &[address], &[]);
        }
    });
    b.keep_all(insts);
    b.region = outer;
}

/// One address for each place that every iteration reaches through an index.
fn scattered(func: &Func, inst: Inst) -> Vec<Value> {
    let body = func[inst].regions[0];
    // The indices of later iterations must be there to be read.
    let may_end = |inner: Inst| {
        matches!(func[inner].op, Op::Exit { .. } | Op::Stop(_) | Op::Call { .. } | Op::Opaque { .. })
    };
    let (mut found, mut adds) = (Vec::<(Value, Affine)>::new(), false);
    for data in func[body].insts.iter().map(|&inner| &func[inner]) {
        if matches!(data.op, Op::Load(_) | Op::Accumulate(..))
            && is_listed(func, data.args[0], body, 12) == Some(true)
        {
            let address = Affine::of(func, data.args[0]);
            adds |= matches!(data.op, Op::Accumulate(..));
            if found.iter().all(|other| address.beyond(&other.1).is_none()) {
                found.push((data.args[0], address));
            }
        }
    }
    found.retain(|_| adds && !func.nest(inst).any(may_end));
    if found.len() > MOST { Vec::new() } else { found.into_iter().map(|place| place.0).collect() }
}

/// Whether a value depends on an integer from an array that the loop walks, if it follows from the index alone.
fn is_listed(func: &Func, value: Value, body: Region, depth: u32) -> Option<bool> {
    if !func.is_inside(value, body) || value == func[body].params[0] {
        return Some(false);
    }
    let (op, args) = func.made_by(value).filter(|_| depth > 0)?;
    let listed =
        args.iter().try_fold(false, |any, &arg| Some(any | is_listed(func, arg, body, depth - 1)?))?;
    match op {
        Op::Load(access) => (!listed && !access.is_pinned() && func.ty(value).is_int()).then_some(true),
        _ => op.is_speculable().then_some(listed),
    }
}
