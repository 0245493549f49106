//! The adapter's large buffers, which are kept from tile to tile and from matrix to matrix.

use cubecl::server::Handle;

use crate::client::Client;
use crate::error::Fault;

/// Which states a buffer holds: the number of their matrix, and the key of their rows.
pub(crate) type Contents = (u64, (usize, usize));

/// The bytes of a buffer for `bytes`. Sizes are few, so that a buffer is soon of use again.
pub(crate) fn rounded(bytes: usize) -> usize {
    bytes.max(256).next_power_of_two()
}

/// The buffers that no tile is using, the last used last.
///
/// Commands run in order, so a buffer is free as soon as all commands on it have been given.
#[derive(Default)]
pub(crate) struct Buffers(Vec<(Handle, Option<Contents>)>);

/// The buffers of one tile, which go back when it is dropped.
pub(crate) struct Loan<'a> {
    buffers: &'a mut Buffers,
    client: &'a Client,
    memory: usize,
    taken: Vec<(Handle, Option<Contents>)>,
}

impl Buffers {
    /// The tile's buffers together must fit `memory`.
    pub(crate) fn lend<'a>(&'a mut self, client: &'a Client, memory: usize) -> Loan<'a> {
        Loan { buffers: self, client, memory, taken: Vec::new() }
    }

    /// Gives up the states of a matrix that is done.
    pub(crate) fn forget(&mut self, matrix: u64) {
        for (_, contents) in &mut self.0 {
            contents.take_if(|contents| contents.0 == matrix);
        }
    }
}

impl Loan<'_> {
    /// A buffer of at least `bytes` with these `contents`, which `write` puts there unless one has them.
    pub(crate) fn holding(
        &mut self,
        contents: Contents,
        bytes: usize,
        write: impl FnOnce(&Handle),
    ) -> Result<Handle, Fault> {
        if let Some(at) = self.buffers.0.iter().position(|kept| kept.1 == Some(contents)) {
            return Ok(self.take(at, Some(contents)));
        }
        let buffer = self.scratch(bytes)?;
        write(&buffer);
        *self.taken.last_mut().expect("it was just taken") = (buffer.clone(), Some(contents));
        Ok(buffer)
    }

    /// A buffer of at least `bytes`, with anything in it.
    ///
    /// Tiles go through their columns from the first, again and again. So when not all states can be
    /// kept, it is the newest that are overwritten.
    pub(crate) fn scratch(&mut self, bytes: usize) -> Result<Handle, Fault> {
        let size = rounded(bytes) as u64;
        let has_room = self.has_room(size);
        let suits = |kept: &(Handle, _)| kept.0.size() == size;
        let idle = &self.buffers.0;
        let empty = idle.iter().position(|kept| suits(kept) && kept.1.is_none());
        if let Some(at) = empty.or(idle.iter().rposition(suits).filter(|_| !has_room)) {
            return Ok(self.take(at, None));
        }
        if !has_room {
            self.buffers.0.retain(|kept| kept.1.is_some());
            while !self.has_room(size) && self.buffers.0.pop().is_some() {}
            self.client.release()?;
        }
        self.buffers.0.push((self.client.allocate(size as usize)?, None));
        Ok(self.take(self.buffers.0.len() - 1, None))
    }

    fn has_room(&self, size: u64) -> bool {
        let held: u64 = self.buffers.0.iter().chain(&self.taken).map(|it| it.0.size()).sum();
        held + size <= self.memory as u64
    }

    fn take(&mut self, at: usize, contents: Option<Contents>) -> Handle {
        let (buffer, _) = self.buffers.0.remove(at);
        self.taken.push((buffer.clone(), contents));
        buffer
    }
}

impl Drop for Loan<'_> {
    fn drop(&mut self) {
        self.buffers.0.append(&mut self.taken);
    }
}
