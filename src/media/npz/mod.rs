//! NumPy's `.npz` archives, read and written a few rows of the leading axis at a time.

mod array;
mod header;
mod read;
#[cfg(test)]
mod tests;
mod write;

pub(crate) use array::NpzArray;
pub(crate) use read::NpzReader;
pub(crate) use write::NpzWriter;
