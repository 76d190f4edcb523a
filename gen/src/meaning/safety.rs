//! Which calls a layer may make without `unsafe`.

use super::model::{Call, Element, Gives, Meaning, Role};

/// Their callback only reports. The kit checks that it is NULL or the program's own.
const REPORTING: &[&str] = &[
    "clBuildProgram",
    "clCompileProgram",
    "clCreateContext",
    "clCreateContextFromType",
    "clLinkProgram",
];

/// Bytes in which a driver looks for no pointer and no handle.
const DATA: &[&str] = &["il", "input_value", "pattern", "spec_value"];

impl Call<'_> {
    /// Whether the types of its arguments, and the kit's checks of them, bound all that the driver
    /// does to the host's memory. What is not known to be so is not.
    pub(crate) fn is_safe(&self) -> bool {
        // The program takes a map or an allocation to be as long as it asked.
        let gives_memory = matches!(self.gives, Gives::Address | Gives::Object("Svm"));
        // The room for `CL_PROGRAM_BINARIES` holds pointers, which the driver writes through.
        let follows_room = self.name == "clGetProgramInfo";
        // A kernel's argument may be a handle or an address, whatever its type here.
        let sets_argument = self.name.starts_with("clSetKernel");
        let releases = matches!(self.role, Role::Release(..));
        !(gives_memory || follows_room || sets_argument || releases)
            && (0..self.params.len()).all(|place| self.is_safe_at(place))
    }

    fn is_safe_at(&self, place: usize) -> bool {
        let (name, function) = (self.params[place].name.to_string(), self.name.as_str());
        match self.meanings[place] {
            Meaning::Callback => REPORTING.contains(&function),
            Meaning::Opaque => name == "user_data" && REPORTING.contains(&function),
            // A context's hold handles, so the kit checks them as it does a callback.
            Meaning::Properties(_) => {
                REPORTING.contains(&function)
                    || function.starts_with("clCreateCommandQueue")
                    || function.starts_with("clCreateSampler")
            }
            Meaning::In(Element::Byte, _) => DATA.contains(&name.as_str()),
            Meaning::In(Element::Address, _) | Meaning::Memory(..) | Meaning::Partition(_) => false,
            Meaning::In(..) | Meaning::Out(..) | Meaning::Text | Meaning::Status => true,
            Meaning::Unsigned | Meaning::Signed | Meaning::Bool | Meaning::Enumerant => true,
            Meaning::Bits | Meaning::Flags(_) | Meaning::Handle(_) => true,
        }
    }
}
