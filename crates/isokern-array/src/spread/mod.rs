//! Arrays whose elements are spread over several devices, in one process or in several.
//!
//! Every process builds the same trees and walks them in the same way, but holds only its own *parts*.
//! An operation is cut into *pieces*. `localise` makes an ordinary tree for each, and `exchange` brings
//! what that reads from other parts.
//!
//! A process that skipped a message would leave another waiting. So `?` is only for errors that all
//! processes meet alike. What can fail in one alone is a [`Local`], which is carried to where its value
//! would have gone, and is told to all at the next agreement.

mod column;
mod context;
mod exchange;
mod interior;
mod link;
mod localise;
mod partition;
mod parts;
mod pieces;
mod region;
mod routed;
mod store;
mod team;
mod transfers;

pub(crate) use column::Column;
pub use context::{Context, Traffic};
pub(crate) use exchange::Exchange;
pub(crate) use interior::{Interiors, Rows};
pub use link::Link;
pub(crate) use localise::{Localiser, Locals, Operation, is_wasteful};
pub(crate) use partition::Bounds;
pub use parts::{Part, PartMut};
pub(crate) use pieces::{Piece, Pieces};
pub(crate) use region::{Line, Region};
pub(crate) use store::{launch, owned_pieces};
pub(crate) use team::{Lists, Team, agreed};
pub(crate) use transfers::{collect, copy};

/// What may have failed in this process alone.
pub(crate) type Local<T> = isokern_runtime::Result<T>;
