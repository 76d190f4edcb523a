//! Splitting a device.

use clmux_check_rules::Rule;
use clmux_kit::args::CreateSubDevices;
use clmux_kit::cl::*;
use clmux_kit::text::counted;
use clmux_kit::{Param, names};

use crate::spec::context::RuleContext;
use crate::spec::stop::{Stop, Unknown};

/// Drivers differ on how they say that a device cannot be split like that.
const CANNOT: &[cl_int] = &[
    CL_INVALID_VALUE,
    CL_DEVICE_PARTITION_FAILED,
    CL_INVALID_DEVICE_PARTITION_COUNT,
    CL_INVALID_OPERATION,
];

pub(in crate::spec) fn check(
    cx: &mut RuleContext<'_>,
    args: CreateSubDevices<'_>,
) -> Result<(), Stop> {
    let Some(items) = args.properties.items().filter(|_| !args.properties.is_null()) else {
        cx.unreadable("properties", cx.call.number(Param::properties).ok_or(Unknown)? as usize);
        return Err(Stop::Broken);
    };
    let Some((&scheme, values)) = items.split_first() else {
        cx.flag(Rule::Partition, "properties is empty, but it must say how to split the device");
        return Err(Stop::Broken);
    };
    let (driver, device) = (cx.call.driver(), args.in_device);
    let schemes = driver.info_list::<usize>(device, CL_DEVICE_PARTITION_PROPERTIES);
    let name = names::enumerant(scheme as u64);
    if !schemes.map_err(|_| Unknown)?.contains(&scheme) {
        cx.flag(Rule::Unsupported, format!("the device cannot be split with {name}"))
            .only_if_refused(CANNOT);
        return Err(Stop::Unknown);
    }
    let limit =
        |query| driver.info::<u32>(device, query).map(|it| it as usize).map_err(|_| Unknown);
    let units = limit(CL_DEVICE_MAX_COMPUTE_UNITS)?;
    let most = limit(CL_DEVICE_PARTITION_MAX_SUB_DEVICES)?;
    let parts = match (scheme as cl_device_partition_property, values) {
        (CL_DEVICE_PARTITION_EQUALLY, &[each]) => check_equal(cx, each, units)?.min(most),
        (CL_DEVICE_PARTITION_BY_COUNTS, [_, ..]) => check_counts(cx, values, units, most)?,
        (CL_DEVICE_PARTITION_BY_AFFINITY_DOMAIN, &[domain]) => {
            return check_domain(cx, args, domain as u64);
        }
        (CL_DEVICE_PARTITION_EQUALLY..=CL_DEVICE_PARTITION_BY_AFFINITY_DOMAIN, _) => {
            let fault = match values {
                [] => "is followed by 0",
                _ => "takes one value, and then the 0 that ends the list",
            };
            cx.flag(Rule::Partition, format!("{name} {fault}"));
            return Err(Stop::Broken);
        }
        _ => return Err(Stop::Unknown),
    };
    if !args.out_devices.is_null() && (args.num_devices as usize) < parts {
        let parts = counted(parts as u64, "sub-device");
        let message = format!("num_devices is {}, but this makes {parts}", args.num_devices);
        cx.flag(Rule::QuerySize, message);
    }
    Ok(())
}

/// Gives the number of sub-devices.
fn check_equal(cx: &mut RuleContext<'_>, each: usize, units: usize) -> Result<usize, Stop> {
    if each > units {
        let message = format!(
            "each sub-device is to have {each} compute units, but CL_DEVICE_MAX_COMPUTE_UNITS is {units}"
        );
        cx.flag(Rule::Unsupported, message).only_if_refused(CANNOT);
        return Err(Stop::Unknown);
    }
    Ok(units / each)
}

/// Gives the number of sub-devices.
fn check_counts(
    cx: &mut RuleContext<'_>,
    counts: &[usize],
    units: usize,
    most: usize,
) -> Result<usize, Stop> {
    let total = counts.iter().fold(0_usize, |total, &count| total.saturating_add(count));
    let message = if let Some(count) = counts.iter().map(|it| it.cast_signed()).find(|&it| it < 0) {
        format!("a sub-device is to have {count} compute units")
    } else if total > units {
        format!("the counts make {total} compute units, but CL_DEVICE_MAX_COMPUTE_UNITS is {units}")
    } else if counts.len() > most {
        let parts = counted(counts.len() as u64, "sub-device");
        format!("the counts make {parts}, but CL_DEVICE_PARTITION_MAX_SUB_DEVICES is {most}")
    } else {
        return Ok(counts.len());
    };
    cx.flag(Rule::Partition, message);
    Err(Stop::Broken)
}

fn check_domain(
    cx: &mut RuleContext<'_>,
    args: CreateSubDevices<'_>,
    domain: u64,
) -> Result<(), Stop> {
    let has = cx.call.driver().info::<u64>(args.in_device, CL_DEVICE_PARTITION_AFFINITY_DOMAIN);
    if !domain.is_power_of_two() {
        cx.flag(Rule::Partition, format!("the affinity domain is {domain:#x}, which is not one"));
    } else if has.map_err(|_| Unknown)? & domain == 0 {
        cx.flag(Rule::Unsupported, format!("the device has no affinity domain {domain:#x}"))
            .only_if_refused(CANNOT);
    }
    Ok(())
}
