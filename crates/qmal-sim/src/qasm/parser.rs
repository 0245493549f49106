//! The statements of both versions, each added to the circuit as it is read.
//!
//! There is one grammar, and no syntax tree. The version decides only which gates are built in.

use foldhash::HashMap;

use super::budget::Cost;
use super::call::Call;
use super::definition::{Draft, Gates};
use super::expansion::Expansion;
use super::expression::Place;
use super::inputs::Inputs;
use super::lexer::{Kind, Lexer, Parsed, Token};
use super::registers::{Operand, Registers, Wire};
use super::term::Term;
use super::{MAX_BYTES, MAX_NESTING};

const KEYWORDS: [&str; 11] = [
    "OPENQASM", "include", "qreg", "creg", "gate", "opaque", "measure", "reset", "barrier", "if",
    "pi",
];

pub(super) struct Parser<'a> {
    pub(super) lexer: Lexer<'a>,
    pub(super) inputs: Inputs<'a>,
    pub(super) gates: Gates<'a>,
    pub(super) registers: Registers<'a>,
    /// Constants, inputs, loop variables, and the arguments of the gate that is being defined.
    pub(super) values: HashMap<&'a str, Term>,
    /// The names that the open blocks have declared, each with the value that it hides.
    hidden: Vec<(&'a str, Option<Term>)>,
    /// The gate that is being defined, which takes the calls in place of the circuit.
    pub(super) draft: Option<Draft<'a>>,
    pub(super) expansion: Expansion,
    block_depth: usize,
    pub(super) expression_depth: usize,
    // Buffers that every call reuses.
    pub(super) call: Call,
    pub(super) operands: Vec<Operand<'a>>,
}

impl<'a> Parser<'a> {
    pub(super) fn new(text: &'a str, inputs: Inputs<'a>) -> Parsed<Self> {
        if text.len() > MAX_BYTES {
            let start = Lexer::new("").peek();
            return start.fault(format!("the text is over the limit of {MAX_BYTES} bytes"));
        }
        Ok(Self {
            lexer: Lexer::new(text),
            inputs,
            gates: Gates::new(),
            registers: Registers::default(),
            values: HashMap::default(),
            hidden: Vec::new(),
            draft: None,
            expansion: Expansion::new(Cost::LIMIT),
            block_depth: 0,
            expression_depth: 0,
            call: Call::default(),
            operands: Vec::new(),
        })
    }

    /// Reads the whole text as a program.
    pub(super) fn program(mut self) -> Parsed<Self> {
        self.header()?;
        while self.lexer.peek().kind != Kind::End {
            self.statement()?;
        }
        Ok(self)
    }

    /// Reads the version, which may be left out.
    fn header(&mut self) -> Parsed<()> {
        if self.lexer.peek().kind == Kind::End {
            return self.lexer.peek().unexpected("an OpenQASM program");
        }
        if !self.lexer.accept("OPENQASM") {
            return Ok(());
        }
        let version = self.lexer.take();
        match version.text.parse::<f64>() {
            Ok(2.0) => {}
            Ok(3.0..4.0) => self.gates.include_version_3(),
            _ => return version.fault(format!("only OpenQASM 2 and 3 can be read, not {version}")),
        }
        self.lexer.expect(";")
    }

    pub(super) fn statement(&mut self) -> Parsed<()> {
        let first = self.lexer.take();
        let next = self.lexer.peek().text;
        let is_assignment = matches!(next, "=" | "[") && self.registers.holds(first, Wire::Bit);
        let is_classical =
            is_assignment || matches!(first.text, "measure" | "reset" | "if" | "bit");
        if is_classical && (self.draft.is_some() || self.inputs.is_template()) {
            let whole = if self.draft.is_some() { "a definition" } else { "a feature map" };
            return first.fault(format!("{whole} has only gates, so {first} has no place in it"));
        }
        match first.text {
            _ if is_assignment => self.assignment(first),
            ";" => Ok(()),
            "barrier" => self.barrier(first),
            "delay" if next == "[" => self.delay(first),
            // Version 2 may give a gate the name of a later keyword.
            _ if self.gates.knows(first) => self.gate_call(first),
            "measure" => self.measurement(first),
            "reset" => self.reset(first),
            "if" => self.conditional(first),
            "for" => self.for_loop(first),
            "box" => self.skip_duration().and_then(|()| self.body()),
            "#" | "pragma" => self.pragma(first),
            "const" => self.declare_constant(),
            "include" | "qreg" | "creg" | "qubit" | "bit" | "input" | "gate" | "opaque"
                if self.block_depth > 0 =>
            {
                first.fault(format!("{first} cannot stand inside a block"))
            }
            "include" => self.include(),
            "qreg" | "creg" | "qubit" | "bit" => self.declare(first),
            "input" => self.declare_input(),
            "gate" | "opaque" => self.define(first.text == "opaque"),
            "int" | "uint" | "float" | "angle" | "bool" | "complex" | "array" | "duration"
            | "stretch" => self.refuse_variable(first),
            "while" | "switch" | "break" | "continue" | "end" | "return" | "def" | "extern"
            | "let" | "output" | "defcal" | "defcalgrammar" | "cal" | "nop" => {
                first.fault(format!("{first} is not supported"))
            }
            "@" => first.fault(format!("the annotation {} is not supported", self.lexer.peek())),
            _ if first.kind == Kind::Name => self.gate_call(first),
            _ => {
                first.unexpected(if self.draft.is_some() { "a gate or '}'" } else { "a statement" })
            }
        }
    }

    /// Reads one statement, or any number of them in braces.
    pub(super) fn body(&mut self) -> Parsed<()> {
        self.in_block(&mut |parser| {
            if !parser.lexer.accept("{") {
                return parser.statement();
            }
            while !parser.lexer.accept("}") {
                parser.statement()?;
            }
            Ok(())
        })
    }

    /// Runs `read` one level deeper, and then forgets the names that it declared.
    pub(super) fn in_block(&mut self, read: &mut dyn FnMut(&mut Self) -> Parsed<()>) -> Parsed<()> {
        if self.block_depth >= MAX_NESTING {
            let message = format!("blocks nest deeper than the limit of {MAX_NESTING}");
            return self.lexer.peek().fault(message);
        }
        let outer = self.hidden.len();
        self.block_depth += 1;
        read(self)?;
        self.block_depth -= 1;
        for (name, value) in self.hidden.drain(outer..).rev() {
            match value {
                Some(value) => self.values.insert(name, value),
                None => self.values.remove(name),
            };
        }
        Ok(())
    }

    /// Gives a name a value until the end of the block.
    pub(super) fn bind(&mut self, name: Token<'a>, value: Term) -> Parsed<()> {
        match self.values.insert(name.text, value) {
            Some(_) if self.block_depth == 0 => {
                return name.fault(format!("{name} is already declared"));
            }
            outer => self.hidden.push((name.text, outer)),
        }
        Ok(())
    }

    /// Reads a name that is being declared.
    pub(super) fn new_name(&mut self) -> Parsed<Token<'a>> {
        match self.lexer.name("a name")? {
            name if KEYWORDS.contains(&name.text) => name.fault(format!("{name} is a keyword")),
            name => Ok(name),
        }
    }

    /// Reads items that commas separate, up to `end`, which it leaves.
    pub(super) fn list(
        &mut self,
        end: &str,
        mut item: impl FnMut(&mut Self) -> Parsed<()>,
    ) -> Parsed<()> {
        while self.lexer.peek().text != end {
            item(self)?;
            if !self.lexer.accept(",") {
                break;
            }
        }
        Ok(())
    }

    pub(super) fn spend(&mut self, statement: Token<'_>, cost: Cost) -> Parsed<()> {
        self.expansion.spend(cost).or_else(|refusal| refusal.at(statement))
    }

    /// Passes over `[duration]`, if it is there: a circuit has no clock.
    pub(super) fn skip_duration(&mut self) -> Parsed<()> {
        if self.lexer.accept("[") { self.lexer.skip_past("]") } else { Ok(()) }
    }

    /// Reads a type of number, whose width is not kept, and says where its values stand.
    pub(super) fn number_type(&mut self) -> Parsed<Place> {
        let kind = self.lexer.take();
        let place = match kind.text {
            "int" | "uint" | "bool" => Place::Classical,
            "float" | "angle" => Place::Angle,
            _ => return kind.unexpected("'int', 'uint', 'bool', 'float' or 'angle'"),
        };
        self.size().and(Ok(place))
    }

    /// Reads a constant of a type that stands in this place.
    pub(super) fn typed_constant(&mut self, place: Place) -> Parsed<Term> {
        Ok(match (self.constant(place)?, place) {
            (value, Place::Angle) => Term::Real(value),
            (value, Place::Classical) => Term::Whole(value.trunc()),
        })
    }

    fn declare_constant(&mut self) -> Parsed<()> {
        let (place, name) = (self.number_type()?, self.new_name()?);
        self.lexer.expect("=")?;
        let value = self.typed_constant(place)?;
        self.bind(name, value).and_then(|()| self.lexer.expect(";"))
    }

    fn refuse_variable(&mut self, kind: Token<'_>) -> Parsed<()> {
        let name = self.skip_duration().map(|()| self.lexer.peek())?;
        kind.fault(format!(
            "the {kind} variable {name} is not supported; a number must be a 'const' or an 'input'"
        ))
    }

    fn include(&mut self) -> Parsed<()> {
        let file = self.lexer.take();
        match file.text {
            "\"qelib1.inc\"" | "'qelib1.inc'" => self.gates.include_qelib(),
            "\"stdgates.inc\"" | "'stdgates.inc'" => self.gates.include_version_3(),
            _ => {
                let known = "\"qelib1.inc\" and \"stdgates.inc\"";
                return file.fault(format!("only {known} can be included, not {file}"));
            }
        }
        self.lexer.expect(";")
    }
}
