//! The buffers that checked kernels report to, and reading them.
//!
//! An in-order queue has one log, and its readings go on that queue. One follows each launch that has
//! an event. Other launches can be waited for only through the queue, so they share a reading, which
//! comes before its next other command. On an out-of-order queue each launch has a log to itself.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::thread;
use std::time::{Duration, Instant};

use clmux_check_protocol::log::{RECORD_SIZE, RECORDS, SIZE};
use clmux_check_protocol::{Reason, Record};
use clmux_kit::args::Flush;
use clmux_kit::cl::*;
use clmux_kit::{Call, Driver, Event, Mem, Retained, StagedRead};
use clmux_state::is_in_order;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::findings::{Judge, Launched};
use crate::guards::{Need, Slot, Slots};
use crate::model::Tracked;
use crate::order::{Command, Stream};
use crate::schedule::{Schedule, stream_of};

/// So many unlike launches share a reading, so that their records do not crowd each other out.
const MOST_SHARING: usize = 8;
/// Or so many, while readings are scarce.
const MOST_UNREAD: usize = 4096;
/// They take 2 MiB of the device's memory, and their readings as much of the host's.
const MOST_LOGS: usize = 128;
/// For a reading whose launch has ended. Another thread's command may have got in between.
const PATIENCE: Duration = Duration::from_secs(2);

pub(super) struct Logs {
    driver: Driver,
    schedule: &'static Schedule,
    judge: Judge,
    slots: Slots,
    serials: AtomicU64,
    /// Each log has a share.
    living: Arc<()>,
    /// Nothing that calls the driver when it is dropped may be dropped under this lock.
    queues: Mutex<FxHashMap<Stream, QueueLogs>>,
    /// Whether any queue may have a reading, or a launch that needs one.
    has_work: AtomicBool,
}

pub(super) struct Log {
    pub(super) buffer: Retained<Mem>,
    _share: Arc<()>,
}

struct QueueLogs {
    queue: Tracked,
    logs: Vec<Arc<Log>>,
    unread: Vec<(u64, Arc<Launched>)>,
    /// The latest command, if it is one of those launches.
    last: Option<Arc<Command>>,
    readings: VecDeque<Reading>,
}

struct Reading {
    /// With their serial numbers.
    launches: Vec<(u64, Arc<Launched>)>,
    /// The launch that it directly follows.
    follows: Option<Arc<Command>>,
    read: StagedRead,
    slot: Slot,
    _log: Arc<Log>,
}

/// A launch's place in a log. Like launches that share a reading share the serial number too.
pub(super) struct Ticket {
    pub(super) log: Arc<Log>,
    pub(super) serial: u64,
    launched: Arc<Launched>,
}

impl Logs {
    pub(super) fn new(driver: Driver, schedule: &'static Schedule, judge: Judge) -> Self {
        let (queues, has_work, living) = Default::default();
        Self {
            driver,
            schedule,
            judge,
            slots: Slots::new(driver),
            serials: 1.into(),
            living,
            queues,
            has_work,
        }
    }

    pub(super) fn take_ticket(
        &self,
        call: &Call,
        queue: &Tracked,
        launched: Launched,
    ) -> Result<Ticket, Reason> {
        let (in_order, stream) = (is_in_order(queue), stream_of(queue));
        self.poll(stream, false);
        let mut queues = self.queues.lock();
        let has_no_more = Arc::strong_count(&self.living) > MOST_LOGS;
        if has_no_more && !queues.contains_key(&stream) {
            return Err(Reason::TooManyInFlight);
        }
        let own = queues.entry(stream).or_insert_with(|| QueueLogs::new(queue));
        let like = own
            .unread
            .iter()
            .rev()
            .take(MOST_SHARING)
            .find(|it| self.judge.joins(&it.1, &launched));
        let like = like.cloned();
        let log = own.logs.iter().find(|log| in_order || Arc::strong_count(log) == 1).cloned();
        let is_full = like.is_none() && own.unread.len() >= MOST_UNREAD
            || log.is_none() && has_no_more
            || !in_order && self.slots.are_scarce(Need::Launch);
        drop(queues);
        if is_full {
            return Err(Reason::TooManyInFlight);
        }
        let log = match log {
            Some(log) => log,
            None => self.add_log(queue).ok_or(Reason::Refused)?,
        };
        if !in_order {
            call.request_event();
        }
        let (serial, launched) =
            like.unwrap_or_else(|| (self.serials.fetch_add(1, Relaxed), launched.into()));
        Ok(Ticket { log, serial, launched })
    }

    fn add_log(&self, queue: &Tracked) -> Option<Arc<Log>> {
        let context = queue.parent.as_ref()?.handle.cast();
        let buffer = self.driver.buffer_with(context, CL_MEM_READ_WRITE, &[0; SIZE]).ok()?;
        let log = Arc::new(Log { buffer, _share: self.living.clone() });
        let mut queues = self.queues.lock();
        let logs = &mut queues.get_mut(&stream_of(queue))?.logs;
        logs.push(log.clone());
        // Another thread may have been quicker.
        Some(if is_in_order(queue) { logs[0].clone() } else { log })
    }

    /// For a launch that the driver has taken.
    pub(super) fn note_launch(
        &self,
        queue: &Tracked,
        ticket: Ticket,
        command: Arc<Command>,
        event: Option<Event>,
    ) {
        let Ticket { log, serial, launched } = ticket;
        self.has_work.store(true, Relaxed);
        if !is_in_order(queue) {
            return self.read(queue, log, vec![(serial, launched)], Some(command), event);
        }
        let mut queues = self.queues.lock();
        let Some(own) = queues.get_mut(&stream_of(queue)) else { return drop(queues) };
        if own.unread.iter().rev().take(MOST_SHARING).all(|known| known.0 != serial) {
            own.unread.push((serial, launched));
        }
        own.last = Some(command);
        let is_due =
            event.is_some() || own.unread.len() >= MOST_SHARING || self.judge.wants_each_launch();
        drop(queues);
        if is_due {
            self.catch_up(queue, Need::Launch);
        }
    }

    /// Comes before a command that is no checked launch.
    pub(super) fn note_command(&self, queue: &Tracked, need: Need) {
        if self.has_work.load(Relaxed) {
            self.catch_up(queue, need);
            let _last =
                self.queues.lock().get_mut(&stream_of(queue)).and_then(|own| own.last.take());
        }
    }

    /// Enqueues a reading for the launches that have none, if there is room for such a need.
    pub(super) fn catch_up(&self, queue: &Tracked, need: Need) {
        if !self.has_work.load(Relaxed) || self.slots.are_scarce(need) {
            return;
        }
        let mut queues = self.queues.lock();
        let Some(own) = queues.get_mut(&stream_of(queue)).filter(|own| !own.unread.is_empty())
        else {
            return;
        };
        let (log, launches, last) =
            (own.logs[0].clone(), std::mem::take(&mut own.unread), own.last.take());
        drop(queues);
        self.read(queue, log, launches, last, None);
    }

    fn read(
        &self,
        queue: &Tracked,
        log: Arc<Log>,
        launches: Vec<(u64, Arc<Launched>)>,
        follows: Option<Arc<Command>>,
        event: Option<Event>,
    ) {
        let Some(slot) = self.slots.take(queue) else { return };
        let records = (*log.buffer, 0, RECORDS * RECORD_SIZE);
        let read = match slot.staging.read(slot.at, queue.handle.cast(), records, event.as_slice())
        {
            Ok(read) => read,
            Err(_) => return self.slots.give_back(slot),
        };
        let reading = Reading { launches, follows, read, slot, _log: log };
        let mut queues = self.queues.lock();
        queues
            .entry(stream_of(queue))
            .or_insert_with(|| QueueLogs::new(queue))
            .readings
            .push_back(reading);
        self.has_work.store(true, Relaxed);
    }

    /// Looks at the readings that have arrived. With `may_wait`, also at those whose launches the
    /// program knows to have ended.
    pub(super) fn settle(&self, may_wait: bool) {
        if !self.has_work.swap(false, Relaxed) {
            return;
        }
        let is_busy = |own: &QueueLogs| !own.readings.is_empty() || !own.unread.is_empty();
        let busy =
            Vec::from_iter(self.queues.lock().iter().filter(|it| is_busy(it.1)).map(|it| *it.0));
        if !busy.is_empty() {
            self.has_work.store(true, Relaxed);
        }
        for stream in busy {
            self.poll(stream, may_wait);
        }
        self.forget(|own| own.readings.is_empty());
    }

    /// Comes before the last release of a queue.
    pub(super) fn close(&self, queue: &Tracked) {
        self.catch_up(queue, Need::Wait);
        self.poll(stream_of(queue), false);
        self.slots.close(stream_of(queue));
        let _logs =
            self.queues.lock().get_mut(&stream_of(queue)).map(|own| std::mem::take(&mut own.logs));
    }

    /// Comes after the last release of a queue or of a context. A reading would keep that alive.
    pub(super) fn let_go(&self) {
        self.settle(false);
        self.forget(|own| {
            own.readings.is_empty()
                || own.queue.parent.as_ref().is_some_and(|it| it.references() == 0)
        });
    }

    /// Of the queues that the program has released.
    fn forget(&self, is_done: impl Fn(&QueueLogs) -> bool) {
        let is_gone = |_: &Stream, own: &mut QueueLogs| {
            own.queue.references() == 0 && own.logs.is_empty() && is_done(own)
        };
        let gone = Vec::from_iter(self.queues.lock().extract_if(is_gone));
        for reading in gone.into_iter().flat_map(|(_, own)| own.readings) {
            self.slots.give_back(reading.slot);
        }
    }

    fn poll(&self, stream: Stream, may_wait: bool) {
        let mut pending = Vec::new();
        loop {
            let next = self
                .queues
                .lock()
                .get_mut(&stream)
                .and_then(|own| Some((own.readings.pop_front()?, own.queue.clone())));
            let Some((mut reading, queue)) = next else { break };
            if self.has_arrived(&mut reading, &queue, may_wait) {
                self.look_at(reading);
                continue;
            }
            pending.push(reading);
            if is_in_order(&queue) || !may_wait {
                break;
            }
        }
        if !pending.is_empty()
            && let Some(own) = self.queues.lock().get_mut(&stream)
        {
            pending.drain(..).rev().for_each(|reading| own.readings.push_front(reading));
            self.has_work.store(true, Relaxed);
        }
    }

    fn has_arrived(&self, reading: &mut Reading, queue: &Tracked, may_wait: bool) -> bool {
        let is_pending = || reading.read.status().is_ok_and(|status| status > CL_COMPLETE);
        if !is_pending() {
            return true;
        }
        let has_ended = |launch: &mut Arc<Command>| {
            self.schedule.ask(|order| order.has_ended(launch.stamp) && !order.is_held(launch))
        };
        if !may_wait || reading.follows.take_if(has_ended).is_none() {
            return false;
        }
        if queue.references() > 0 {
            self.driver.call(Flush { command_queue: queue.handle.cast() });
        }
        let start = Instant::now();
        while is_pending() && start.elapsed() < PATIENCE {
            thread::sleep(start.elapsed().saturating_sub(Duration::from_micros(200)) / 8);
        }
        !is_pending()
    }

    fn look_at(&self, Reading { launches, read, slot, .. }: Reading) {
        let mut bytes = [0; RECORDS * RECORD_SIZE];
        if read.status() == Ok(CL_COMPLETE) && slot.staging.copy(slot.at, &mut bytes) {
            let records = Vec::from_iter(bytes.as_chunks().0.iter().filter_map(Record::read));
            for (serial, launched) in launches.iter().filter(|_| !records.is_empty()) {
                self.judge
                    .report(launched, records.iter().filter(|record| record.serial == *serial));
            }
        }
        self.slots.give_back(slot);
    }
}

impl QueueLogs {
    fn new(queue: &Tracked) -> Self {
        let (logs, unread, readings) = Default::default();
        Self { queue: queue.clone(), logs, unread, last: None, readings }
    }
}
