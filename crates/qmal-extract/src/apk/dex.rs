//! One pass over a DEX file: who calls whom, and which strings the code loads.

use std::borrow::Cow;

use super::bytes::{items_at, u16_at, u32_at};
use super::instructions::{Operand, for_each_operand};
use crate::limits::Allowance;
use crate::{Error, Result};

const HEADER_BYTES: usize = 0x70;
/// Types and methods are referred to by 16-bit numbers.
const MOST_IDS: usize = 1 << 16;

/// What a pass over the code reports. Classes are descriptors, such as `Ljava/lang/String;`.
pub(super) trait Visitor {
    /// A DEX file starts. Until the next does, classes are positions in this list.
    fn classes(&mut self, _descriptors: &[Cow<'_, str>]) {}

    /// The file defines this class.
    fn definition(&mut self, _class: &str) -> Result<()> {
        Ok(())
    }

    /// One instruction calls a method.
    fn call(&mut self, _caller: usize, _callee: usize) {}

    /// Whether [`Self::method`] and [`Self::string`] are wanted, which take time.
    fn reads_names(&self) -> bool;

    /// A method that is called, as `Lpkg/Class;->name(arguments)result`, once for each file.
    fn method(&mut self, _signature: &str) -> Result<()> {
        Ok(())
    }

    /// A string that an instruction loads, once for each file.
    fn string(&mut self, _text: &[u8]) -> Result<()> {
        Ok(())
    }
}

/// Visits the entry `number`. From version 41 it may hold several DEX files that share their data.
pub(super) fn visit(
    file: &[u8],
    number: u32,
    work: &mut Allowance,
    visitor: &mut impl Visitor,
) -> Result<()> {
    let mut start = 0;
    loop {
        let header = &file[start..];
        Dex::new(file, header, number)?.visit(work, visitor)?;
        let container = u32_at(header, HEADER_BYTES).filter(|_| header[4..7] >= b"041"[..]);
        start = start.saturating_add(u32_at(header, 32).unwrap_or_default().max(HEADER_BYTES));
        if container.is_none_or(|size| start >= size.min(file.len())) {
            return Ok(());
        }
    }
}

struct Dex<'a> {
    file: &'a [u8],
    number: u32,
    strings: &'a [[u8; 4]],
    types: &'a [[u8; 4]],
    prototypes: &'a [[u8; 12]],
    methods: &'a [[u8; 8]],
    definitions: &'a [[u8; 32]],
}

/// By position, whether the code refers to each method and string.
struct Used {
    methods: Vec<bool>,
    strings: Vec<bool>,
}

impl<'a> Dex<'a> {
    fn new(file: &'a [u8], header: &[u8], number: u32) -> Result<Self> {
        if !header.starts_with(b"dex\n") || header.len() < HEADER_BYTES {
            return Err(Error::Dex { number, reason: "it has no DEX header" });
        }
        let tables = || {
            let (types, methods) = (table(file, header, 64)?, table(file, header, 88)?);
            Some(Self {
                file,
                number,
                strings: table(file, header, 56)?,
                types: &types[..types.len().min(MOST_IDS)],
                prototypes: table(file, header, 72)?,
                methods: &methods[..methods.len().min(MOST_IDS)],
                definitions: table(file, header, 96)?,
            })
        };
        tables().ok_or(Error::Dex { number, reason: "a table lies past its end" })
    }

    fn fault(&self, reason: &'static str) -> Error {
        Error::Dex { number: self.number, reason }
    }

    fn visit(&self, work: &mut Allowance, visitor: &mut impl Visitor) -> Result<()> {
        work.spend(size_of_val(self.strings) + size_of_val(self.methods))?;
        let mut names = Allowance::for_names();
        let descriptor = |name: &[u8; 4]| {
            let text = self.string(u32_at(name, 0), work)?;
            names.spend(text.len()).map(|()| decode(text))
        };
        let classes = self.types.iter().map(descriptor).collect::<Result<Vec<_>>>()?;
        visitor.classes(&classes);
        let mut used = Used {
            methods: vec![false; self.methods.len()],
            strings: vec![false; self.strings.len()],
        };
        for definition in self.definitions {
            let class = (u32_at(definition, 0).filter(|&class| class < classes.len()))
                .ok_or_else(|| self.fault("a class has no name"))?;
            work.spend(definition.len() + classes[class].len())?;
            visitor.definition(&classes[class])?;
            if let Some(members @ 1..) = u32_at(definition, 24) {
                self.visit_class(class, members, &mut used, work, visitor)?;
            }
        }
        if !visitor.reads_names() {
            return Ok(());
        }
        let mut signature = String::new();
        for (method, _) in self.methods.iter().zip(used.methods).filter(|(_, used)| *used) {
            self.spell(method, &classes, &mut signature, work)?;
            visitor.method(&signature)?;
        }
        for (index, _) in used.strings.iter().enumerate().filter(|(_, used)| **used) {
            visitor.string(self.string(Some(index), work)?)?;
        }
        Ok(())
    }

    /// `members` is the offset of the class's lists of fields and methods.
    fn visit_class(
        &self,
        class: usize,
        members: usize,
        used: &mut Used,
        work: &mut Allowance,
        visitor: &mut impl Visitor,
    ) -> Result<()> {
        let start = self.file.get(members..).unwrap_or_default();
        let mut rest = start;
        let mut next = || leb128(&mut rest).ok_or_else(|| self.fault("a class is cut short"));
        let (fields, methods) = (next()?.saturating_add(next()?), next()?.saturating_add(next()?));
        // A field is a name and flags. A method also has the offset of its code, unless that is 0.
        for _ in 0..fields {
            (_, _) = (next()?, next()?);
        }
        for _ in 0..methods {
            let (_, _, offset @ 1..) = (next()?, next()?, next()?) else { continue };
            let code = (self.file.get(offset..))
                .and_then(|item| items_at(item, 16, u32_at(item, 12)?, 2))
                .ok_or_else(|| self.fault("a method's code lies past its end"))?;
            work.spend(code.len())?;
            for_each_operand(code, |operand| match operand {
                Operand::CalledMethod(method) => {
                    if let Some(callee) = self.class_of(method) {
                        used.methods[method] = true;
                        visitor.call(class, callee);
                    }
                }
                Operand::String(string) => {
                    used.strings.get_mut(string).into_iter().for_each(|used| *used = true)
                }
            });
        }
        work.spend(start.len() - rest.len())
    }

    fn class_of(&self, method: usize) -> Option<usize> {
        u16_at(self.methods.get(method)?, 0).filter(|&class| class < self.types.len())
    }

    fn string(&self, index: Option<usize>, work: &mut Allowance) -> Result<&'a [u8]> {
        let find = || {
            let mut text = self.file.get(u32_at(self.strings.get(index?)?, 0)?..)?;
            leb128(&mut text)?;
            Some(&text[..memchr::memchr(0, text)?])
        };
        let text = find().ok_or_else(|| self.fault("a string lies past its end"))?;
        work.spend(text.len() + 4).map(|()| text)
    }

    /// Replaces `signature` with the method's.
    fn spell(
        &self,
        method: &[u8; 8],
        classes: &[Cow<'_, str>],
        signature: &mut String,
        work: &mut Allowance,
    ) -> Result<()> {
        let name = decode(self.string(u32_at(method, 4), work)?);
        let prototype = || {
            let prototype = self.prototypes.get(u16_at(method, 2)?)?;
            let arguments = match u32_at(prototype, 8)? {
                0 => &[],
                list => items_at(self.file.get(list..)?, 4, u32_at(self.file, list)?, 2)?,
            };
            Some((arguments.chunks_exact(2), u32_at(prototype, 4)))
        };
        let unknown = || self.fault("a method has an unknown type");
        let (arguments, result) = prototype().ok_or_else(unknown)?;
        let mut class = |index: Option<usize>| {
            let class = index.and_then(|index| classes.get(index)).ok_or_else(unknown)?;
            work.spend(class.len() + 2).map(|()| &**class)
        };
        signature.clear();
        signature.extend([class(u16_at(method, 0))?, "->", &name, "("]);
        for argument in arguments {
            signature.push_str(class(u16_at(argument, 0))?);
            Allowance::for_names().spend(signature.len())?;
        }
        signature.extend([")", class(result)?]);
        Ok(())
    }
}

/// The table whose length and offset the header has at `at`.
fn table<'a, const WIDTH: usize>(
    file: &'a [u8],
    header: &[u8],
    at: usize,
) -> Option<&'a [[u8; WIDTH]]> {
    Some(items_at(file, u32_at(header, at + 4)?, u32_at(header, at)?, WIDTH)?.as_chunks().0)
}

/// Takes a number of up to five bytes, with seven bits in each.
fn leb128(bytes: &mut &[u8]) -> Option<usize> {
    let mut number = 0_u32;
    for shift in [0, 7, 14, 21, 28] {
        let byte = bytes.split_off_first()?;
        number |= u32::from(byte & 0x7f) << shift;
        if byte & 0x80 == 0 {
            break;
        }
    }
    Some(number as usize)
}

/// Modified UTF-8 encodes each unit of UTF-16 by itself, so it is plain UTF-8 but for rare characters.
fn decode(text: &[u8]) -> Cow<'_, str> {
    let unit = |bytes: &[u8]| {
        let first = u16::from(bytes[0] & if bytes[0] < 0x80 { 0x7f } else { 0x1f });
        bytes[1..].iter().fold(first, |unit, &byte| unit << 6 | u16::from(byte & 0x3f))
    };
    str::from_utf8(text).map(Cow::from).unwrap_or_else(|_| {
        let units = text.chunk_by(|_, next| next & 0xc0 == 0x80).map(unit);
        String::from_utf16_lossy(&units.collect::<Vec<_>>()).into()
    })
}
