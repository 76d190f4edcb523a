//! A call as one line of text.

#![forbid(unsafe_code)]

use std::fmt::{Display, Write};

use clmux_dispatch::types::*;

use crate::api::{Gives, Kind, Role, Shape};
use crate::call::{Call, Word};
use crate::generated::constants::QUEUE_FLAGS;
use crate::memory::{LONGEST_TEXT, Plain};
use crate::text;
use crate::tracer::{Tracer, thread_number};

/// Lists are cut after this many items, and values after this many bytes.
const LONGEST_LIST: usize = 16;

/// `[process thread] function(arguments) = result <duration>`
pub(crate) fn whole(tracer: &Tracer, call: &Call<'_>) -> String {
    Line::write(tracer, call, |line| {
        line.push("[");
        line.number(tracer.process);
        line.push(" t");
        line.number(thread_number());
        line.text.extend(["] ", call.function.name, "("]);
        line.arguments();
        line.push(") = ");
        line.result();
        line.show(format_args!(" <{}>\n", text::duration(call.duration())));
    })
}

pub(crate) fn arguments(tracer: &Tracer, call: &Call<'_>) -> String {
    Line::write(tracer, call, Line::arguments)
}

pub(crate) fn result(tracer: &Tracer, call: &Call<'_>) -> String {
    Line::write(tracer, call, Line::result)
}

/// A method that gives `None` could not read what it was to show.
struct Line<'a> {
    tracer: &'a Tracer,
    call: &'a Call<'a>,
    text: String,
}

impl<'a> Line<'a> {
    fn write(tracer: &'a Tracer, call: &'a Call<'a>, content: impl FnOnce(&mut Self)) -> String {
        let mut line = Self { tracer, call, text: String::with_capacity(512) };
        content(&mut line);
        line.text
    }

    fn push(&mut self, text: &str) {
        self.text.push_str(text);
    }

    fn show(&mut self, value: impl Display) {
        _ = write!(self.text, "{value}");
    }

    /// As `show`, at a fraction of the cost.
    fn number(&mut self, number: impl itoa::Integer) {
        self.text.push_str(itoa::Buffer::new().format(number));
    }

    fn arguments(&mut self) {
        let mut separator = "";
        for (place, &(name, shape)) in self.call.function.params.iter().enumerate() {
            if matches!(shape, Shape::Status) {
                continue;
            }
            self.text.extend([separator, name, "="]);
            separator = ", ";
            let start = self.text.len();
            if self.argument(place, shape).is_none() {
                self.text.truncate(start);
                self.address(self.call.words[place]);
            }
        }
    }

    fn result(&mut self) {
        let call = self.call;
        match call.function.gives {
            Gives::Nothing => return self.push("void"),
            Gives::Status if !call.failed => return self.push("CL_SUCCESS"),
            Gives::Status => return self.show(text::status(call.status)),
            Gives::Object(kind) => self.handle(kind, call.result),
            Gives::Address => self.address(call.result),
        }
        if call.slot == clmux_dispatch::Slot::clSVMAlloc && !call.failed {
            // Other calls take pointers into the allocation, which only its address explains.
            self.show(format_args!(" at {:#x}", call.result));
        } else if call.status != CL_SUCCESS {
            self.show(format_args!(", {}", text::status(call.status)));
        }
    }

    fn argument(&mut self, place: usize, shape: Shape) -> Option<()> {
        let call = self.call;
        let word = call.words[place];
        match shape {
            Shape::Unsigned => self.number(word),
            Shape::Signed => self.show(word.cast_signed()),
            Shape::Bool if word > 1 => self.show(word),
            Shape::Bool => self.push(if word == 0 { "CL_FALSE" } else { "CL_TRUE" }),
            Shape::Enumerant => self.show(text::enumerant(word)),
            Shape::Flags(names) => self.show(text::flags(names, word)),
            Shape::Handle(kind) => self.handle(kind, word),
            Shape::Address | Shape::Status => return None,
            _ if word == 0 => return None,

            Shape::Handles { kind, count } => {
                self.handles(kind, word, call.words[count] as usize)?
            }
            Shape::Text => self.show(format_args!("{:?}", call.memory.text(word)?)),
            Shape::Bytes { size } => self.bytes(word, call.words[size] as usize, false)?,
            Shape::Triple => self.sizes(word, 3)?,
            Shape::WorkSizes { dimensions } => self.sizes(word, call.words[dimensions] as usize)?,
            Shape::ContextProperties => self.properties::<usize>(word)?,
            Shape::Properties => self.properties::<u64>(word)?,
            Shape::ImageFormat => {
                let mut format = [0_u32; 2];
                call.memory.fill(word, &mut format)?;
                let [order, data_type] = format.map(|value| text::enumerant(value.word()));
                self.show(format_args!("{{{order}, {data_type}}}"));
            }
            Shape::ImageDesc => self.image_desc(word)?,
            Shape::BufferRegion
                if call.argument("buffer_create_type")? == CL_BUFFER_CREATE_TYPE_REGION.word() =>
            {
                let [origin, size] = [0, 1].map(|index| call.memory.item::<usize>(word, index));
                self.show(format_args!("{{origin={}, size={}}}", origin?, size?));
            }
            Shape::BufferRegion => return None,

            Shape::NewEvent => {
                let event = call.output::<usize>(place)?;
                self.list([Some(event.word())], |line, event| line.handle(Kind::Event, event))?;
            }
            Shape::NewHandles { .. } if call.failed => return None,
            Shape::NewHandles { kind, room, count } => {
                self.list(call.new_handles(place, room, count).map(Some), |line, new| {
                    line.handle(kind, new)
                })?;
            }
            Shape::NewCount => self.show(format_args!("[{}]", call.output::<u32>(place)?)),
            Shape::NewSize => self.show(format_args!("[{}]", call.output::<usize>(place)?)),
            Shape::Answer { room, size } => self.answer(word, call.answer_size(room, size))?,
        }
        Some(())
    }

    fn address(&mut self, word: u64) {
        match word {
            0 => self.push("NULL"),
            _ => self.show(format_args!("{word:#x}")),
        }
    }

    fn handle(&mut self, kind: Kind, word: u64) {
        let released = match self.call.function.role {
            Role::Release { kind: released, .. } if released == kind => {
                self.call.before.released.clone()
            }
            _ => None,
        };
        match released.or_else(|| self.tracer.name_of(kind, word)) {
            Some(name) => self.show(name),
            None => self.address(word),
        }
    }

    fn list<T>(
        &mut self,
        items: impl IntoIterator<Item = Option<T>>,
        mut show: impl FnMut(&mut Self, T),
    ) -> Option<()> {
        self.push("[");
        for (index, item) in items.into_iter().enumerate() {
            self.push(if index == 0 { "" } else { ", " });
            if index == LONGEST_LIST {
                self.push("...");
                break;
            }
            show(self, item?);
        }
        self.push("]");
        Some(())
    }

    fn handles(&mut self, kind: Kind, address: u64, count: usize) -> Option<()> {
        let call = self.call;
        let items = (0..count).map(|index| match call.before.overwritten {
            Some((overwritten, old)) if overwritten == index && kind == Kind::Event => Some(old),
            _ => call.memory.item(address, index).map(usize::word),
        });
        self.list(items, |line, word| line.handle(kind, word))
    }

    /// With a number of dimensions that no device has, the list's length is unknown.
    fn sizes(&mut self, address: u64, count: usize) -> Option<()> {
        let mut sizes = [0_usize; 3];
        let sizes =
            self.call.memory.fill(address, sizes.get_mut(..count).filter(|_| count > 0)?)?;
        self.list(sizes.iter().copied().map(Some), Self::number)
    }

    fn properties<T: Plain + Word>(&mut self, address: u64) -> Option<()> {
        let memory = self.call.memory;
        let item = |index| memory.item(address, index).map(T::word);
        let pairs = (0..).step_by(2).map_while(|index| match item(index) {
            Some(0) => None,
            name => Some(name.and_then(|name| Some((name, item(index + 1)?)))),
        });
        self.list(pairs, |line, (name, value)| {
            line.show(format_args!("{}=", text::enumerant(name)));
            match u32::try_from(name) {
                Ok(CL_QUEUE_PROPERTIES) => line.show(text::flags(&QUEUE_FLAGS, value)),
                Ok(CL_SAMPLER_ADDRESSING_MODE | CL_SAMPLER_FILTER_MODE) => {
                    line.show(text::enumerant(value))
                }
                _ => line.handle_or_number(value, false),
            }
        })
    }

    /// Only the fields that the type of image uses: a program need not set the others.
    fn image_desc(&mut self, address: u64) -> Option<()> {
        let memory = self.call.memory;
        let image_type = memory.item::<u32>(address, 0)?;
        // Each with its place, in words from the start of the structure.
        let [width, height, depth, layers] =
            [("width", 1), ("height", 2), ("depth", 3), ("array_size", 4)];
        let fields: &[_] = match image_type {
            CL_MEM_OBJECT_IMAGE1D_ARRAY => &[width, layers],
            CL_MEM_OBJECT_IMAGE2D => &[width, height],
            CL_MEM_OBJECT_IMAGE2D_ARRAY => &[width, height, layers],
            CL_MEM_OBJECT_IMAGE3D => &[width, height, depth],
            _ => &[width],
        };
        self.show(format_args!("{{{}", text::enumerant(image_type.word())));
        for &(name, index) in fields {
            self.show(format_args!(", {name}={}", memory.item::<usize>(address, index)?));
        }
        self.push("}");
        Some(())
    }

    /// The API does not say what type an answer has, so its bytes decide.
    fn answer(&mut self, address: u64, size: usize) -> Option<()> {
        let mut bytes = vec![0_u8; size.min(LONGEST_TEXT)];
        let bytes = self.call.memory.fill(address, &mut bytes)?;
        let (content, ending) = match bytes.split_last()? {
            _ if size > LONGEST_TEXT => (Some(bytes), "..."),
            (0, content) => (Some(content), ""),
            _ => (None, ""),
        };
        let is_text = |text: &&str| {
            text.chars().all(|letter| !letter.is_control() || letter.is_ascii_whitespace())
        };
        match content.and_then(|content| str::from_utf8(content).ok()).filter(is_text) {
            Some(text) => self.show(format_args!("{text:?}{ending}")),
            None => self.bytes(address, size, true)?,
        }
        Some(())
    }

    /// A value of unknown type: a handle, a number, or else bytes in the order of memory.
    fn bytes(&mut self, address: u64, size: usize, decimal: bool) -> Option<()> {
        let memory = self.call.memory;
        let number = match size {
            0 => return None,
            4 => memory.item::<u32>(address, 0)?.word(),
            8 => memory.item::<u64>(address, 0)?,
            _ => {
                let bytes = (0..size).map(|index| memory.item::<u8>(address, index));
                return self.list(bytes, |line, byte| line.show(format_args!("{byte:02x}")));
            }
        };
        self.list([Some(number)], |line, number| line.handle_or_number(number, decimal))
    }

    fn handle_or_number(&mut self, value: u64, decimal: bool) {
        match self.tracer.objects.with(|objects| objects.any_name(value)) {
            Some(name) => self.show(name),
            None if decimal => self.show(value),
            None => self.show(format_args!("{value:#x}")),
        }
    }
}
