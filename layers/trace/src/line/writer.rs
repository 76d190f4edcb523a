//! Writing a call's arguments and its result.

use std::fmt::{Display, Write};

use clmux_kit::cl::*;
use clmux_kit::names::{self, QUEUE_FLAGS};
use clmux_kit::{
    Address, Array, Call, Function, Gives, Handle, ImageDesc, In, Kind, Outcome, Param, Readable,
    Text, Value,
};

use super::argument::push_typed;
use crate::text::push_hex;

/// Lists are cut after this many items, and values after this many bytes.
const LONGEST_LIST: usize = 16;
/// Longer text is cut.
const LONGEST_TEXT: usize = 4096;

/// Where a line gets the names of objects.
pub(crate) trait Naming {
    /// Appends the name of the object at `address`, if there is one of this kind, or of any.
    /// `is_new` says that the call is giving it to the program.
    fn push_name(
        &self,
        text: &mut String,
        kind: Option<Kind>,
        address: usize,
        is_new: bool,
    ) -> bool;

    /// As in `float factor`, for a call that sets a kernel's argument which the driver describes.
    fn declaration(&self, _call: &Call) -> Option<String> {
        None
    }
}

/// A method that gives `None` could not read what it was to show.
pub(crate) struct Line<'a> {
    naming: &'a dyn Naming,
    pub(crate) text: String,
}

impl<'a> Line<'a> {
    pub(crate) fn new(naming: &'a dyn Naming) -> Self {
        Self { naming, text: String::with_capacity(512) }
    }

    pub(crate) fn push(&mut self, text: &str) {
        self.text.push_str(text);
    }

    pub(crate) fn show(&mut self, value: impl Display) {
        _ = write!(self.text, "{value}");
    }

    /// As `show`, at a fraction of the cost.
    pub(crate) fn number(&mut self, number: impl itoa::Integer) {
        self.text.push_str(itoa::Buffer::new().format(number));
    }

    /// `name=value, …` for a call that has returned.
    pub(crate) fn arguments(&mut self, call: &Call, outcome: &Outcome) {
        let declaration = self.naming.declaration(call);
        for (index, (name, value)) in call.values(Some(outcome)).enumerate() {
            self.label(index, name);
            let start = self.text.len();
            let shown = match value {
                // The new event may have taken a place in the list.
                Value::In(Array::Handles(Kind::Event, list))
                    if !outcome.failed() && !list.is_empty() && call.function().is_command() =>
                {
                    let events = call.wait_list().into_iter().flatten().map(Some);
                    self.list(events, |line, event| line.handle(Kind::Event, event.into(), false))
                }
                Value::In(Array::BufferRegions(_))
                    if call.number(Param::buffer_create_type)
                        != Some(CL_BUFFER_CREATE_TYPE_REGION.into()) =>
                {
                    None
                }
                // With a number of dimensions that no device has, the list's length is unknown.
                Value::In(Array::Sizes(sizes))
                    if !(1..=3).contains(&sizes.len()) && name.contains("_work_") =>
                {
                    None
                }
                Value::In(Array::Bytes(bytes)) if let Some(declaration) = &declaration => {
                    push_typed(&mut self.text, declaration, bytes)
                        .or_else(|| self.bytes(bytes, false))
                }
                value => self.value(value),
            };
            if shown.is_none() {
                self.text.truncate(start);
                self.address(call.number(name).unwrap_or(0) as usize);
            }
            if let Some(declaration) = &declaration
                && name == Param::arg_index.name()
            {
                self.show(format_args!("<{}>", declaration.escape_debug()));
            }
        }
    }

    /// The same for a call of which only the values themselves are left.
    pub(crate) fn shallow_arguments<'v>(
        &mut self,
        values: impl Iterator<Item = (&'static str, Value<'v>)>,
    ) {
        for (index, (name, value)) in values.enumerate() {
            self.label(index, name);
            self.value(value);
        }
    }

    pub(crate) fn result(&mut self, function: Function, outcome: &Outcome) {
        match function.gives() {
            Gives::Nothing => return self.push("void"),
            Gives::Status if !outcome.failed() => return self.push("CL_SUCCESS"),
            Gives::Status => return self.show(names::status(outcome.status)),
            Gives::Object(kind) => self.handle(kind, outcome.handle(), true),
            Gives::Address => self.address(outcome.address().address()),
        }
        if function.gives() == Gives::Object(Kind::Svm) && !outcome.failed() {
            // Other calls take pointers into the allocation, which only its address explains.
            self.show(format_args!(" at {}", outcome.address()));
        } else if outcome.status != CL_SUCCESS {
            self.show(format_args!(", {}", names::status(outcome.status)));
        }
    }

    #[inline]
    fn label(&mut self, index: usize, name: &str) {
        if index > 0 {
            self.push(", ");
        }
        self.push(name);
        self.push("=");
    }

    fn value(&mut self, value: Value<'_>) -> Option<()> {
        match value {
            Value::Unsigned(number) => self.number(number),
            Value::Signed(number) => self.number(number),
            Value::Bool(CL_FALSE) => self.push("CL_FALSE"),
            Value::Bool(CL_TRUE) => self.push("CL_TRUE"),
            Value::Bool(other) => self.number(other),
            Value::Enumerant(value) => self.show(names::enumerant(value.into())),
            Value::Bits(bits) => push_hex(&mut self.text, bits),
            Value::Flags(set, bits) => self.show(names::flags(set, bits)),
            Value::Handle(kind, handle) => self.handle(kind, handle, false),
            Value::Address(address) => self.address(address.address()),
            Value::Text(text) => self.quoted(text)?,
            Value::Properties(pairs) => self.list(pairs.into_iter().map(Some), Self::property)?,
            Value::Partition(items) => self.list(items.into_iter().map(Some), |line, item| {
                match names::ENUMERANTS.of(item.cast_signed()) {
                    Some(name) => line.push(name),
                    None => line.number(item),
                }
            })?,
            Value::Out(Array::Bytes(answer)) => self.answer(answer)?,
            Value::In(array) => self.array(array, false)?,
            Value::Out(array) => self.array(array, true)?,
        }
        Some(())
    }

    fn array(&mut self, array: Array<'_>, is_new: bool) -> Option<()> {
        match array {
            Array::Handles(kind, list) => {
                self.items(list, |line, it| line.handle(kind, it, is_new))
            }
            Array::Bytes(bytes) => self.bytes(bytes, false),
            Array::I32(list) => self.items(list, Self::number),
            Array::U32(list) => self.items(list, Self::number),
            Array::U64(list) => self.items(list, Self::number),
            Array::Sizes(list) => self.items(list, Self::number),
            Array::Texts(list) => self.items(list, |line, it| line.address(it.address().address())),
            Array::Addresses(list) => {
                self.items(list, |line, it: Address| line.address(it.address()))
            }
            Array::ImageFormats(list) => {
                let show = |line: &mut Self, format: clmux_kit::ImageFormat| {
                    let [order, data_type] = [format.channel_order, format.channel_data_type]
                        .map(|it| names::enumerant(it.into()));
                    line.show(format_args!("{{{order}, {data_type}}}"));
                };
                if is_new {
                    self.items(list, show)
                } else {
                    list.get(0).map(|format| show(self, format))
                }
            }
            Array::ImageDescs(list) => list.get(0).map(|desc| self.image_desc(&desc)),
            Array::BufferRegions(list) => list.get(0).map(|region| {
                self.show(format_args!("{{origin={}, size={}}}", region.origin, region.size));
            }),
        }
    }

    fn address(&mut self, address: usize) {
        match address {
            0 => self.push("NULL"),
            _ => push_hex(&mut self.text, address as u64),
        }
    }

    fn handle(&mut self, kind: Kind, handle: Handle, is_new: bool) {
        if handle.is_null()
            || !self.naming.push_name(&mut self.text, Some(kind), handle.address(), is_new)
        {
            self.address(handle.address());
        }
    }

    fn quoted(&mut self, text: Text<'_>) -> Option<()> {
        let bytes = text.read_at_most(LONGEST_TEXT)?;
        let ending = if bytes.len() == LONGEST_TEXT { "..." } else { "" };
        self.show(format_args!("{:?}", String::from_utf8_lossy(&bytes) + ending));
        Some(())
    }

    fn items<T: Readable>(
        &mut self,
        items: In<'_, T>,
        show: impl FnMut(&mut Self, T),
    ) -> Option<()> {
        self.list((0..items.len()).map(|index| items.get(index)), show)
    }

    fn list<T>(
        &mut self,
        items: impl Iterator<Item = Option<T>>,
        mut show: impl FnMut(&mut Self, T),
    ) -> Option<()> {
        self.push("[");
        for (index, item) in items.enumerate() {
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

    fn property(&mut self, [name, value]: [u64; 2]) {
        self.show(format_args!("{}=", names::enumerant(name)));
        match u32::try_from(name) {
            Ok(CL_QUEUE_PROPERTIES) => self.show(names::flags(&QUEUE_FLAGS, value)),
            Ok(CL_SAMPLER_ADDRESSING_MODE | CL_SAMPLER_FILTER_MODE) => {
                self.show(names::enumerant(value))
            }
            _ => self.handle_or_number(value, false),
        }
    }

    /// Only the fields that the type of image uses: a program need not set the others.
    fn image_desc(&mut self, desc: &ImageDesc) {
        let [width, height, depth, layers] = [
            ("width", desc.width),
            ("height", desc.height),
            ("depth", desc.depth),
            ("array_size", desc.array_size),
        ];
        let fields: &[_] = match desc.image_type {
            CL_MEM_OBJECT_IMAGE1D_ARRAY => &[width, layers],
            CL_MEM_OBJECT_IMAGE2D => &[width, height],
            CL_MEM_OBJECT_IMAGE2D_ARRAY => &[width, height, layers],
            CL_MEM_OBJECT_IMAGE3D => &[width, height, depth],
            _ => &[width],
        };
        self.show(format_args!("{{{}", names::enumerant(desc.image_type.into())));
        fields.iter().for_each(|(name, value)| self.show(format_args!(", {name}={value}")));
        self.push("}");
    }

    /// The API does not say what type an answer has, so its bytes decide.
    fn answer(&mut self, answer: In<'_, u8>) -> Option<()> {
        let bytes = answer.take(LONGEST_TEXT).to_vec()?;
        let (content, ending) = match bytes.split_last()? {
            _ if answer.len() > LONGEST_TEXT => (Some(&*bytes), "..."),
            (0, content) => (Some(content), ""),
            _ => (None, ""),
        };
        let is_text = |text: &&str| {
            text.chars().all(|letter| !letter.is_control() || letter.is_ascii_whitespace())
        };
        match content.and_then(|content| str::from_utf8(content).ok()).filter(is_text) {
            Some(text) => self.show(format_args!("{text:?}{ending}")),
            None => self.bytes(answer, true)?,
        }
        Some(())
    }

    /// A value of unknown type: a handle, a number, or else bytes in the order of memory.
    fn bytes(&mut self, bytes: In<'_, u8>, decimal: bool) -> Option<()> {
        let number = match bytes.len() {
            0 => return None,
            4 => bytes.value::<u32>()?.into(),
            8 => bytes.value()?,
            _ => return self.items(bytes, |line, byte| line.show(format_args!("{byte:02x}"))),
        };
        self.list([Some(number)].into_iter(), |line, number| line.handle_or_number(number, decimal))
    }

    fn handle_or_number(&mut self, value: u64, decimal: bool) {
        match usize::try_from(value) {
            Ok(address) if self.naming.push_name(&mut self.text, None, address, decimal) => {}
            _ if decimal => self.number(value),
            _ => push_hex(&mut self.text, value),
        }
    }
}
