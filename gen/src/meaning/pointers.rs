//! The direction and length of each pointer, from the names that the specification gives.

use syn::Type;

use super::model::{Access, Element, Length, Meaning};
use crate::facts::{self, KINDS};
use crate::model::Param;
use crate::parse::type_name;

/// Arrays that the driver reads, each with the names that its length goes by.
const INPUTS: &[(&str, &[&str])] = &[
    ("arg_value", &["arg_size"]),
    ("args", &["cb_args"]),
    ("args_mem_loc", &["num_mem_objects"]),
    ("binaries", &["num_devices"]),
    ("config_types", &["num_configs"]),
    ("configs", &["num_configs"]),
    ("descriptor", &["descriptor_size"]),
    ("device_list", &["num_devices"]),
    ("event_list", &["num_events", "num_events_in_list"]),
    ("event_wait_list", &["num_events_in_wait_list"]),
    ("global_work_offset", &["work_dim"]),
    ("global_work_size", &["work_dim"]),
    ("handles", &["num_handles"]),
    ("header_include_names", &["num_input_headers"]),
    ("il", &["length"]),
    ("input_headers", &["num_input_headers"]),
    ("input_programs", &["num_input_programs"]),
    ("input_value", &["input_value_size"]),
    ("lengths", &["count", "num_devices"]),
    ("local_work_size", &["work_dim"]),
    ("media_adapter_type", &["num_media_adapters"]),
    ("mem_list", &["num_mem_objects"]),
    ("mem_objects", &["num_mem_objects", "num_objects"]),
    ("pattern", &["pattern_size"]),
    ("private_info", &["cb"]),
    ("queues", &["num_queues"]),
    ("sema_objects", &["num_sema_objects"]),
    ("sema_payload_list", &["num_sema_objects"]),
    ("sizes", &["num_svm_pointers"]),
    ("spec_value", &["spec_size"]),
    ("strings", &["count"]),
    ("svm_pointers", &["num_svm_pointers"]),
    ("sync_point_wait_list", &["num_sync_points_in_wait_list"]),
];

/// Arrays that are read if they are `const`, and otherwise written.
const BY_CONSTNESS: &[(&str, &[&str])] = &[
    ("binary_status", &["num_devices"]),
    ("d3d10_formats", &["num_entries"]),
    ("d3d11_formats", &["num_entries"]),
    ("devices", &["num_entries", "num_devices"]),
    ("dx9_formats", &["num_entries"]),
    ("gl_formats", &["num_entries"]),
    ("handle_ptr", &["handle_size"]),
    ("handles_ret", &["num_handles"]),
    ("image_formats", &["num_entries"]),
    ("kernels", &["num_kernels"]),
    ("out_devices", &["num_entries", "num_devices"]),
    ("param_value", &["param_value_size"]),
    ("platforms", &["num_entries"]),
    ("suggested_local_work_size", &["work_dim"]),
];

/// Places for one value.
const SINGLE_OUTPUTS: &[&str] = &[
    "device_timestamp",
    "event",
    "gl_object_name",
    "gl_object_type",
    "handle_size_ret",
    "host_timestamp",
    "image_row_pitch",
    "image_slice_pitch",
    "mutable_handle",
    "old_properties",
    "param_value_size_ret",
    "suggested_svm_type_index",
    "sync_point",
];

/// What the driver hands back or passes to another API, and never reads as OpenCL data.
const OPAQUE: &[&str] =
    &["d3d_object", "dx9_object", "media_adapters", "surface_info", "user_data"];

pub(super) fn meaning(function: &str, params: &[Param], index: usize) -> Option<Meaning> {
    let Type::Ptr(pointer) = &params[index].ty else { return None };
    let name = &*params[index].name.to_string();
    let is_const = quote::quote!(#pointer).to_string().starts_with("* const");
    let length = |names: &[&str]| {
        let place = |name: &&str| params.iter().position(|param| param.name == name);
        names.iter().find_map(place).map(Length::Param)
    };
    let listed = |table| facts::look_up(table, name).and_then(length);
    // A piece of source may come with a length and no NUL, so it is not text.
    let element = if name == "strings" { Some(Element::Address) } else { element(&pointer.elem) };

    if let Some(length) = listed(INPUTS) {
        return Some(Meaning::In(element?, length));
    }
    if let Some(length) = listed(BY_CONSTNESS) {
        return Some(if is_const { Meaning::In } else { Meaning::Out }(element?, length));
    }
    let memory = |access| Meaning::Memory(access, length(&["size"]).unwrap_or(Length::Implied));
    Some(match name {
        "errcode_ret" => Meaning::Status,
        _ if OPAQUE.contains(&name) => Meaning::Opaque,
        _ if SINGLE_OUTPUTS.contains(&name) || name.starts_with("num_") && !is_const => {
            Meaning::Out(element?, Length::Fixed(1))
        }
        "image_format" | "image_desc" => Meaning::In(element?, Length::Fixed(1)),
        "buffer_create_info" => Meaning::In(Element::BufferRegion, Length::Fixed(1)),
        "array_region" | "mip_region" => Meaning::In(element?, Length::Fixed(2)),
        _ if name == "region" || name.ends_with("origin") => {
            Meaning::In(element?, Length::Fixed(3))
        }
        "properties" if function.starts_with("clCreateSubDevices") => Meaning::Partition(element?),
        _ if name.ends_with("properties") || name.ends_with("_props") => {
            Meaning::Properties(element?)
        }
        _ if is_const && type_name(&pointer.elem)? == "c_char" => Meaning::Text,

        "host_ptr" | "memory" => memory(Access::ReadWrite),
        "dst_ptr" => memory(Access::Write),
        "svm_ptr" if function.contains("Fill") => memory(Access::Write),
        "ptr" if function.starts_with("clEnqueueRead") => memory(Access::Write),
        "ptr" if function.starts_with("clEnqueueWrite") => memory(Access::Read),
        "src_ptr" | "fill_color" => memory(Access::Read),
        "ptr" | "svm_ptr" | "svm_pointer" | "mapped_ptr" | "arg_value" => memory(Access::Neither),
        _ => return None,
    })
}

fn element(pointee: &Type) -> Option<Element> {
    if let Type::Ptr(inner) = pointee {
        let is_text = type_name(&inner.elem)? == "c_char";
        return Some(if is_text { Element::Text } else { Element::Address });
    }
    let name = type_name(pointee)?;
    Some(match name.as_str() {
        "c_void" => Element::Byte,
        "cl_int" => Element::I32,
        "cl_image_format" => Element::ImageFormat,
        "cl_image_desc" => Element::ImageDesc,
        "size_t"
        | "usize"
        | "cl_context_properties"
        | "cl_device_partition_property"
        | "cl_egl_image_properties_khr"
        | "cl_import_properties_arm"
        | "cl_pipe_properties" => Element::Size,
        "D3DFORMAT"
        | "DXGI_FORMAT"
        | "cl_GLenum"
        | "cl_GLuint"
        | "cl_command_buffer_update_type_khr"
        | "cl_dx9_media_adapter_type_khr"
        | "cl_gl_object_type"
        | "cl_sync_point_khr"
        | "cl_uint" => Element::U32,
        "cl_command_buffer_properties_khr"
        | "cl_command_properties_khr"
        | "cl_command_queue_properties"
        | "cl_device_partition_property_ext"
        | "cl_mem_properties"
        | "cl_mem_properties_intel"
        | "cl_queue_properties"
        | "cl_queue_properties_khr"
        | "cl_sampler_properties"
        | "cl_semaphore_payload_khr"
        | "cl_semaphore_properties_khr"
        | "cl_semaphore_reimport_properties_khr"
        | "cl_svm_alloc_properties_khr"
        | "cl_svm_free_properties_khr"
        | "cl_ulong" => Element::U64,
        other => Element::Handle(facts::look_up(KINDS, other)?),
    })
}
