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
    for inst in func.walk() {
        if func[inst].op != Op::For || !func.is_innermost(inst) {
            continue;
        }
        let (body, addresses) = (func[inst].regions[0], scattered(func, inst));
        if addresses.is_empty() {
            continue;
        }
        let mut b = Builder::new(func);
        let (insts, trips) = (b.reopen(body), b.trips(inst));
        let [ahead, long, zero] = [AHEAD, LONG, 0].map(|places| b.index(places / addresses.len() as u64));
        let (later, is_long) =
            (b.wrapping(IntOp::Add, b[body].params[0], ahead), b.compare(Predicate::GT, trips, long));
        let end = b.select(is_long, trips, zero);
        let comes = b.compare(Predicate::LT, later, end);
        b.when(comes, |b| {
            let mut copier = Copier([(b[body].params[0], later)].into_iter().collect());
            for address in addresses {
                let address = copier.outside(b, address, body);
                b.inst(Op::Prefetch, &[address], &[]);
            }
        });
        b.keep_all(insts);
    }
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
