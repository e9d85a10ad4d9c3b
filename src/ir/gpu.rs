//! What code on a GPU, and code that drives one, can do beyond the other operations.

use super::Float;

/// Where a function runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Runs {
    #[default]
    Host,
    /// On a GPU, in the thread that calls it.
    Device,
    /// In every thread of a grid. A call of it is a launch, and starts with [`Gpu::Configure`]'s arguments.
    Kernel,
}

/// Where a variable lives.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Home {
    #[default]
    Host,
    Device,
    /// Each block of threads has its own. One with no size gets that from the launch.
    Shared,
}

/// Who else may be adding to an address at the same time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Rivals {
    None,
    /// Any thread: the addition is atomic.
    Any,
    /// Likely the other threads of the warp, which then make one atomic addition together.
    Warp,
}

/// Each variant's comment gives its arguments and, after the arrow, its results.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Gpu {
    /// `-> i32`, along an axis.
    Id(Id, u8),
    /// `blocks.., threads.., shared bytes`: opens a kernel that the host launches, and does nothing.
    Configure,
    /// Waits for other threads. It is its own reverse.
    Wait(Wait),
    /// Ends the thread.
    Quit,
    /// `mask, test -> mask`: those of the lanes for which it holds.
    Ballot,
    /// `mask, value, lane, clamp -> value`, as PTX's `shfl.sync`.
    Shuffle(Shuffle),
    /// The same arguments: gives each lane the sum of the values of the lanes that would read it.
    Unshuffle(Shuffle),
    /// `pointer -> value`: reads an adjoint and leaves zero, in one step.
    Take,
    /// `pointer, bytes, whether some may have returned`: the threads of a block zero shared memory together.
    /// No bytes means the launch's.
    Clear,
    /// `-> bytes`: the shared memory that the launch gives.
    Launched,
    /// `-> threads`: a barrier that counts the threads of the block that come to it.
    Present,
    /// `word, threads -> rank`: numbers those from zero. It borrows a word of shared memory.
    Rank,
    /// `steps, slots -> steps`: how far to go before the next snapshot.
    Advance,
    /// `to, from, bytes`: copies tangents of some kind, to or from a device.
    Move(Option<Float>),
    /// The reverse of that, with the same arguments.
    Fold(Option<Float>),
    Host(Host),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Id {
    Thread,
    Block,
    /// The number of threads in a block.
    Threads,
    /// The number of blocks.
    Blocks,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Wait {
    Block,
    /// `mask`
    Warp,
    /// `count`: as `Block`, in a branch that some threads skip. Those wait at a `Meet`.
    Stay,
    /// `count, depth, deepest`: keeps step with the threads that are at a `Stay` or a deeper `Meet`, until there are none.
    Meet,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Shuffle {
    Up,
    Down,
    Xor,
    Index,
}

/// The host's support code, which keeps a history of the device's memory for the reverse sweep.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Host {
    /// `budget`: starts a request.
    Open,
    /// `bytes`: the user's budget.
    Budget,
    /// `pointer, bytes`: the next launch reads there. No bytes means the whole allocation.
    Reads,
    /// The next launch reads through pointers that it finds in memory.
    ReadsAny,
    /// `pointer, bytes`, as `Reads`.
    Writes,
    /// `pointer`: adjoints lie there, which no snapshot may hold.
    Shadows,
    /// `pointer, writes -> pointer`: the side shadow of CUDA's memory, which the first write makes. With
    /// none, the pointer itself.
    Side,
    /// `is repeatable -> position`: the next launch, copy or fill is part of the history.
    Record,
    /// `pointer`: comes before the host writes there.
    Stores,
    /// `pointer`: comes before a library writes there, perhaps with the device.
    Clobbers,
    /// `position, writes`: brings memory back to how a launch found it.
    Recall,
    /// `pointer, pointer -> bool`: whether they are in one allocation.
    Together,
    /// `bytes -> pointer`: zeroed memory on the device.
    Borrow,
    /// `to, borrowed, bytes`: waits for the device, and then fetches and frees that memory.
    Collect,
}

impl Gpu {
    /// The number of arguments of [`Self::Configure`].
    pub const CONFIGURATION: usize = 7;

    /// Whether the results depend on the arguments and the thread alone.
    pub fn is_pure(self) -> bool {
        matches!(self, Self::Id(..) | Self::Launched | Self::Advance)
    }

    /// Whether it is needed even if its results, and the memory that it declares, are not.
    pub fn acts(self) -> bool {
        matches!(
            self,
            Self::Configure
                | Self::Quit
                | Self::Wait(_)
                | Self::Clear
                | Self::Present
                | Self::Rank
                | Self::Host(_)
        )
    }
}
