//! The operations. Each variant's comment gives its arguments and, after the arrow, its results.

use std::rc::Rc;

use super::{Fault, Float, FuncId, Gpu, Handle, Math, Rivals, Service, Symbol};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// `a, b -> c`
    Int(IntOp, Wrap),
    /// `a, b -> bool`
    Compare(Predicate),
    /// `a -> b`
    Cast(Cast),
    Math(Math, FastMath),
    /// `a, b -> a * b`, which is zero if either factor is, whatever the other.
    Scale,
    /// `a, b -> a + b` on bits that hold floats of the given kind. Where one side's bits are zero
    /// the other's are kept. With no kind, the program stops unless one side is zero.
    Merge(Option<Float>),
    /// `a -> 0`. Stands for the derivative of integer arithmetic: the program stops unless `a` is zero.
    Vanish,
    /// `a.. -> b`: the same going forward, where the result may yet be unused, or no float. It is
    /// all ones unless the arguments are zero.
    Spoil,
    /// `a -> a`. The program stops if a float in it comes from `Spoil`.
    Unspoilt,
    /// `a -> a`, where each zero has no bit set. Bytes that are moved on may be no floats after all.
    PlusZero,
    /// `a -> a`, for an adjoint that is joined from pieces. The program stops if it lacks its top.
    Whole,
    /// `condition, a, b -> c`
    Select,
    /// `a -> b`, as LLVM's.
    Freeze,
    /// `condition -> condition`, which nearly always holds.
    Likely,
    /// `vector, index -> element`
    Extract,
    /// `vector, element, index -> vector`
    Insert,
    /// `a, b -> c`: picks lanes of `a` followed by `b`. `None` is any value.
    Shuffle(Rc<[Option<u32>]>),
    /// `pointer, bytes -> pointer`
    Offset {
        in_bounds: bool,
    },
    /// `pointer, bytes -> pointer`: the address of the side shadow, which starts each request at zero.
    Side,
    /// `link -> bool`: whether it leads into `Storage::Planar`.
    IsPlanar,
    /// `link -> pointer`: the same bytes in a later plane of a planar shadow or a side shadow.
    Plane(usize),
    /// `pointer -> value`
    Load(Access),
    /// `pointer, value`
    Store(Access),
    /// `pointer, value`: adds to memory, as `Merge` does. Accumulations commute with one another.
    Accumulate(Access, Option<Float>),
    /// `pointer, old value` or `pointer, old copy, bytes`. Does nothing; its reverse puts back what
    /// the instruction before it overwrote.
    Undo(Access),
    /// `to, from, bytes`
    Copy {
        access: Access,
        may_overlap: bool,
    },
    /// `to, byte, bytes`
    Fill(Access),
    /// `bytes -> pointer`; for the heap, the allocator's own arguments.
    Alloc(Storage),
    /// `pointer -> bytes`: how much of a heap block can be used, which may be more than was asked for.
    Capacity,
    /// `pointer`: asks the cache for those bytes, which need not exist.
    Prefetch,
    /// `pointer`, then the deallocator's other arguments.
    Free(Release),
    /// Calls a function of the program. A region, if any, runs when the callee unwinds. `site` is
    /// the user's call, where there was one.
    Call {
        callee: FuncId,
        site: Option<Handle>,
    },
    /// An instruction that is cloned, not modelled. A region, if any, runs when it unwinds.
    Opaque {
        handle: Handle,
        effect: Effect,
    },
    /// `condition -> what the chosen one of two regions yields`
    If,
    /// `count, initial.. -> final..`. The body takes `index, carried..` and yields `carried..`.
    For,
    /// `initial.. -> trips, final..`. The body takes `index, carried..`, runs at least once, and
    /// yields `again, carried..`.
    While,
    /// `values..`: leaves for code that never returns, which may use the values. It has no reverse.
    Exit {
        cold: Handle,
        reads_memory: bool,
        /// Whether it throws an exception of the program's own, which a caller may expect.
        throws: bool,
    },
    /// `arguments.. -> tangents..`: stands for some code's tangents, and has no effect going forward. Its
    /// reverse calls the function, with the primal arguments and the adjoints of the results.
    Pullback(FuncId),
    Gpu(Gpu),
    /// Calls the support code that keeps the tape.
    Tape(Service),
    /// Ends the program with a message.
    Stop(Fault),
}

impl Op {
    /// Whether the results depend on the arguments alone, and nothing else happens.
    pub fn is_pure(&self) -> bool {
        use Op::*;
        match self {
            Int(..) | Compare(_) | Cast(_) | Math(..) | Scale | Merge(_) | Select | Freeze => true,
            Likely
            | Extract
            | Insert
            | Shuffle(_)
            | Offset { .. }
            | IsPlanar
            | Plane(_)
            | Spoil
            | PlusZero => true,
            Opaque { effect, .. } => matches!(effect, Effect::Pure | Effect::Step),
            Vanish
            | Unspoilt
            | Whole
            | Load(_)
            | Store(_)
            | Accumulate(..)
            | Copy { .. }
            | Fill(_)
            | Alloc(_)
            | Free(_) => false,
            Gpu(operation) => operation.is_pure(),
            Side | Undo(_) | Capacity | Prefetch | Pullback(_) | Tape(_) => false,
            Call { .. } | If | For | While | Exit { .. } | Stop(_) => false,
        }
    }

    /// Whether the operation may run where it would not have.
    pub fn is_speculable(&self) -> bool {
        use IntOp::*;
        self.is_pure()
            && !matches!(
                self,
                Self::Int(UDiv | SDiv | URem | SRem, _) | Self::Merge(None) | Self::Opaque { .. }
            )
    }

    pub fn allocates_on_device(&self) -> bool {
        matches!(self, Self::Alloc(Storage::Heap { allocator, .. }) if allocator.on_device)
    }

    /// Whether running the operation twice changes nothing, leaving aside what its regions hold.
    pub fn only_reads(&self) -> bool {
        match self {
            Self::Load(access) => !access.is_pinned(),
            Self::If | Self::For | Self::While | Self::Exit { .. } => true,
            _ => self.is_pure(),
        }
    }

    pub fn is_loop(&self) -> bool {
        matches!(self, Self::For | Self::While)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum IntOp {
    Add,
    Sub,
    Mul,
    UDiv,
    SDiv,
    URem,
    SRem,
    Shl,
    LShr,
    AShr,
    And,
    Or,
    Xor,
}

bitflags::bitflags! {
    /// What the source promises of an integer operation.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Wrap: u8 {
        const NSW = 1;
        const NUW = 2;
        const EXACT = 4;
        const DISJOINT = 8;
    }

    /// The freedoms of a float operation, with LLVM's numbering.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct FastMath: u8 {
        const REASSOC = 1;
        const NO_NANS = 2;
        const NO_INFS = 4;
        const NO_SIGNED_ZEROS = 8;
        const RECIPROCAL = 16;
        const CONTRACT = 32;
        const APPROXIMATE = 64;
        /// Ours: a library routine may be replaced by its vector version.
        const VECTOR = 128;
    }
}

impl FastMath {
    /// What partials, tangents and adjoints may do.
    pub const DERIVATIVE: Self = Self::REASSOC.union(Self::NO_SIGNED_ZEROS).union(Self::CONTRACT);
}

/// A comparison, as the set of outcomes for which it holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Predicate {
    pub less: bool,
    pub equal: bool,
    pub greater: bool,
    /// For floats: whether it holds when an operand is NaN.
    pub unordered: bool,
    /// For integers.
    pub signed: bool,
}

impl Predicate {
    const NEVER: Self = Self { less: false, equal: false, greater: false, unordered: false, signed: false };
    pub const EQ: Self = Self { equal: true, ..Self::NEVER };
    pub const NE: Self = Self::EQ.negated();
    pub const LT: Self = Self { less: true, ..Self::NEVER };
    pub const GT: Self = Self { greater: true, ..Self::NEVER };
    pub const LE: Self = Self { equal: true, ..Self::LT };
    pub const UNORDERED: Self = Self { unordered: true, ..Self::NEVER };

    pub const fn negated(self) -> Self {
        Self {
            less: !self.less,
            equal: !self.equal,
            greater: !self.greater,
            unordered: !self.unordered,
            ..self
        }
    }

    /// The same test with its operands exchanged.
    pub const fn swapped(self) -> Self {
        Self { less: self.greater, greater: self.less, ..self }
    }

    pub const fn signed(self) -> Self {
        Self { signed: true, ..self }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Cast {
    Trunc,
    ZExt,
    SExt,
    FloatTrunc,
    FloatExt,
    FloatToUInt,
    FloatToSInt,
    UIntToFloat,
    SIntToFloat,
    PtrToInt,
    IntToPtr,
    Bits,
    AddrSpace,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    pub align: u32,
    pub volatile: bool,
    /// LLVM's number for the atomic ordering; zero for none.
    pub ordering: u8,
    /// What the source language says that the bytes hold.
    pub tag: Tag,
    /// For a store: the opaque instruction before it has made it, so that only shadows change.
    pub done: bool,
    /// For an accumulation on a GPU, and for the access to a tangent whose reverse must be atomic.
    pub rivals: Rivals,
    /// For a copy or a fill by the host: whether the bytes may be on a device.
    pub anywhere: bool,
}

impl Access {
    pub fn aligned(align: u64) -> Self {
        Self {
            align: align as u32,
            volatile: false,
            ordering: 0,
            tag: Tag::Any,
            done: false,
            rivals: Rivals::None,
            anywhere: false,
        }
    }

    /// Whether the access must happen exactly once, where it stands.
    pub fn is_pinned(self) -> bool {
        self.volatile || self.ordering != 0 || self.done
    }
}

/// Accesses with different tags, other than `Any`, do not overlap.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Tag {
    Any,
    Int,
    Pointer,
    Float(Float),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Storage {
    /// Lives until the function returns.
    Stack {
        align: u32,
    },
    /// Lives until the request ends.
    Tape {
        align: u32,
    },
    /// Lives until it is freed, or until the request ends.
    Scoped,
    /// As `Scoped`, with [`super::Program::planes`] parts.
    Planar,
    Heap {
        call: Handle,
        allocator: Allocator,
    },
}

/// How to read the call of an allocator.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Allocator {
    /// The arguments whose product is the size.
    pub size: &'static [usize],
    pub zeroed: bool,
    pub on_device: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Release {
    /// Calls the deallocator.
    Now(Symbol),
    /// Calls the deallocator when the request ends.
    Deferred(Symbol),
    /// The same, but later steps of a checkpointed loop may use the block until then.
    Pooled(Symbol),
    /// Frees `Storage::Scoped`.
    Scoped,
    /// Frees `Storage::Planar`.
    Planar,
}

/// What an opaque instruction may do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Effect {
    /// Computes its results from its arguments. Their derivative is unknown.
    Pure,
    /// Computes its results from its arguments. They are constant between jumps.
    Step,
    /// Computes its results from the arguments of several threads, which must all run it together.
    Vote,
    /// Reads what its arguments point to, and may act on the outside world, as printing does.
    /// No derivative and no pointer passes through it.
    Observe,
    /// As `Observe`, but an address that it gives is in the library's own memory, which it may refill.
    Fetch { refills: bool },
    /// As `Observe`, and overwrites what some arguments point to, one bit for each. It leaves no
    /// address that the program follows, and shadows stay as they were.
    Write(u64),
    /// Overwrites what its first two arguments point to, as `Write` does, but the first word of the
    /// first object may then lead to the library's own memory, as to a table of virtual functions.
    Construct,
    /// Fills a new object, its first argument, of which any word may lead to the library's own memory.
    Build,
    /// As `Observe`, and leaves an address within its first argument where its second points.
    Parse,
    /// Reads and writes the places given with it, and does nothing else.
    Confined,
    /// Acts on no memory of the program, but must stay in its place.
    Fence,
    /// Saves or restores the top of the stack.
    Stack,
    /// Opens or closes the tape's scope for a request.
    TapeScope,
    /// Anything, to all memory that it can reach.
    Unknown,
}
