//! What a program asks for, whichever of the functions for that it calls.

use clmux_kit::args::Args;
use clmux_kit::cl::*;
use clmux_kit::{Address, Call, Context, Device, ImageDesc, ImageFormat, Properties};

pub(crate) struct QueueRequest {
    pub(crate) context: Context,
    pub(crate) device: Device,
    pub(crate) flags: u64,
    pub(crate) size: Option<u64>,
}

#[derive(Clone, Copy)]
pub(crate) struct BufferRequest {
    pub(crate) context: Context,
    pub(crate) flags: u64,
    pub(crate) size: u64,
    pub(crate) host: Address,
    /// Any property comes from an extension, which may change every rule.
    pub(crate) has_properties: bool,
}

#[derive(Clone, Copy)]
pub(crate) struct ImageRequest {
    pub(crate) context: Context,
    pub(crate) flags: u64,
    /// `None` if it cannot be read.
    pub(crate) format: Option<ImageFormat>,
    pub(crate) desc: Option<ImageDesc>,
    pub(crate) host: Address,
    pub(crate) has_properties: bool,
}

impl QueueRequest {
    pub(crate) fn of(call: &Call) -> Option<Self> {
        let (context, device, list) = match call.args() {
            Args::CreateCommandQueue(args) => {
                (args.context, args.device, vec![[CL_QUEUE_PROPERTIES.into(), args.properties]])
            }
            Args::CreateCommandQueueWithProperties(args) => {
                (args.context, args.device, args.properties.pairs()?)
            }
            Args::CreateCommandQueueWithPropertiesKHR(args) => {
                (args.context, args.device, args.properties.pairs()?)
            }
            _ => return None,
        };
        let value =
            |name: u32| list.iter().find(|pair| pair[0] == u64::from(name)).map(|pair| pair[1]);
        Some(Self {
            context,
            device,
            flags: value(CL_QUEUE_PROPERTIES).unwrap_or(0),
            size: value(CL_QUEUE_SIZE),
        })
    }
}

impl BufferRequest {
    pub(crate) fn of(call: &Call) -> Option<Self> {
        let (context, flags, size, host, properties) = match call.args() {
            Args::CreateBuffer(args) => {
                (args.context, args.flags, args.size, args.host_ptr, Properties::NULL)
            }
            Args::CreateBufferWithProperties(args) => {
                (args.context, args.flags, args.size, args.host_ptr, args.properties)
            }
            _ => return None,
        };
        Some(Self { context, flags, size: size as u64, host, has_properties: has_any(properties) })
    }
}

impl ImageRequest {
    pub(crate) fn of(call: &Call) -> Option<Self> {
        let old = |image_type, [width, height, depth]: [usize; 3], row_pitch, slice_pitch| {
            Some(ImageDesc {
                image_type,
                width,
                height,
                depth,
                row_pitch,
                slice_pitch,
                ..ImageDesc::default()
            })
        };
        let (context, flags, format, desc, host) = match call.args() {
            Args::CreateImage(it) => {
                (it.context, it.flags, it.image_format, it.image_desc.get(0), it.host_ptr)
            }
            Args::CreateImageWithProperties(it) => {
                (it.context, it.flags, it.image_format, it.image_desc.get(0), it.host_ptr)
            }
            Args::CreateImage2D(it) => {
                let desc = old(
                    CL_MEM_OBJECT_IMAGE2D,
                    [it.image_width, it.image_height, 1],
                    it.image_row_pitch,
                    0,
                );
                (it.context, it.flags, it.image_format, desc, it.host_ptr)
            }
            Args::CreateImage3D(it) => {
                let size = [it.image_width, it.image_height, it.image_depth];
                let desc =
                    old(CL_MEM_OBJECT_IMAGE3D, size, it.image_row_pitch, it.image_slice_pitch);
                (it.context, it.flags, it.image_format, desc, it.host_ptr)
            }
            _ => return None,
        };
        let has_properties =
            matches!(call.args(), Args::CreateImageWithProperties(it) if has_any(it.properties));
        Some(Self { context, flags, format: format.get(0), desc, host, has_properties })
    }
}

fn has_any(properties: Properties<'_, u64>) -> bool {
    properties.pairs().is_none_or(|pairs| !pairs.is_empty())
}
