//! What a program asks for, whichever of the functions for that it calls.

use clmux_kit::args::Args;
use clmux_kit::cl::*;
use clmux_kit::{Address, Call, Context, Device, ImageDesc, ImageFormat, Properties};

pub struct QueueRequest {
    pub context: Context,
    pub device: Device,
    pub flags: u64,
    /// The properties as they were given, with the final zero. `None` from the function that has none.
    pub list: Option<Vec<u64>>,
}

#[derive(Clone, Copy)]
pub struct BufferRequest {
    pub context: Context,
    pub flags: u64,
    pub size: u64,
    pub host: Address,
    /// Any property comes from an extension, which may change every rule.
    pub has_properties: bool,
}

#[derive(Clone, Copy)]
pub struct ImageRequest {
    pub context: Context,
    pub flags: u64,
    /// `None` if it cannot be read.
    pub format: Option<ImageFormat>,
    pub desc: Option<ImageDesc>,
    pub host: Address,
    pub has_properties: bool,
}

impl QueueRequest {
    pub fn of(call: &Call) -> Option<Self> {
        let (context, device, properties) = match call.args() {
            Args::CreateCommandQueue(it) => {
                return Some(Self {
                    context: it.context,
                    device: it.device,
                    flags: it.properties,
                    list: None,
                });
            }
            Args::CreateCommandQueueWithProperties(it) => (it.context, it.device, it.properties),
            Args::CreateCommandQueueWithPropertiesKHR(it) => (it.context, it.device, it.properties),
            _ => return None,
        };
        let mut list = properties.pairs()?.into_flattened();
        list.extend((!properties.is_null()).then_some(0));
        let request = Self { context, device, flags: 0, list: Some(list) };
        Some(Self { flags: request.property(CL_QUEUE_PROPERTIES).unwrap_or(0), ..request })
    }

    /// Those of the list, each a name and a value.
    pub fn pairs(&self) -> &[[u64; 2]] {
        self.list.as_deref().unwrap_or_default().as_chunks().0
    }

    pub fn property(&self, name: u32) -> Option<u64> {
        self.pairs().iter().find(|pair| pair[0] == u64::from(name)).map(|pair| pair[1])
    }
}

impl BufferRequest {
    pub fn of(call: &Call) -> Option<Self> {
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
    pub fn of(call: &Call) -> Option<Self> {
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
