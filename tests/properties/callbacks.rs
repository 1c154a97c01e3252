//! One end, played by callbacks on a thread of its own.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use fastrand::Rng;
use uvtask::callback::{self, Socket, next_tick, set_immediate, set_timeout};

use crate::ledger::{Fate, MOST_MESSAGES, Pen};
use crate::opening::{End, Ending, Temper};
use crate::support::ms;
use crate::timing::moment;

struct Party {
    pen: Pen,
    reader: usize,
    reads: bool,
    temper: Temper,
    /// One each, so that the number of `data` events does not change what is written.
    for_reading: RefCell<Rng>,
    for_writing: RefCell<Rng>,
    /// The one in use: it is replaced when the stream is taken back and wrapped again.
    socket: RefCell<Socket>,
    messages_left: Cell<usize>,
    /// Sockets that have not emitted `close`, and writes that have not been called back.
    owed: Cell<usize>,
}

pub(crate) fn play(end: End, pen: Pen, mut random: Rng) {
    let End { stream, unix, reads, writes, temper } = end;
    drop(unix);
    let party = Rc::new(Party {
        reader: pen.add_reader(),
        pen,
        reads,
        temper,
        for_reading: random.fork().into(),
        for_writing: random.fork().into(),
        socket: Socket::from(stream).into(),
        messages_left: Cell::new(if writes { random.usize(..=2 * MOST_MESSAGES) } else { 0 }),
        owed: Cell::new(0),
    });
    party.listen();
    // A late start leaves the peer with bytes queued when it ends.
    if random.bool() {
        set_timeout(ms(random.u64(..12)), resumption(party.socket().pause()));
    }
    party.later(Party::write);
    if random.u8(..4) == 0 {
        let party = Rc::clone(&party);
        set_timeout(moment(&mut random) * 2, move || party.finish());
    }
    callback::run().unwrap();
    party.pen.complain_unless(party.owed.get() == 0, "run returned with a callback still owed");
    party.pen.complain_unless(Rc::strong_count(&party) == 1, "a closure was never freed");
}

impl Party {
    fn socket(&self) -> Socket {
        self.socket.borrow().clone()
    }

    fn roll(&self, sides: u8) -> u8 {
        self.for_writing.borrow_mut().u8(..sides)
    }

    fn later(self: &Rc<Self>, action: fn(&Rc<Self>)) {
        let party = Rc::clone(self);
        match self.roll(8) {
            0 => set_timeout(moment(&mut self.for_writing.borrow_mut()), move || action(&party)),
            1..4 => set_immediate(move || action(&party)),
            _ => next_tick(move || action(&party)),
        };
    }

    fn listen(self: &Rc<Self>) {
        let socket = self.socket();
        let allows_half_open = self.roll(4) > 0;
        socket.set_allow_half_open(allows_half_open);
        let [on_data, on_end, on_error, on_close] = [(); 4].map(|()| Rc::clone(self));
        socket.on_data(move |socket, data| {
            on_data.pen.complain_unless(!socket.is_paused(), "data came during a pause");
            on_data.pen.took(on_data.reader, &data);
            on_data.perhaps_pause(socket);
        });
        socket.on_end(move |_| {
            on_end.pen.saw_clean_end();
            if !allows_half_open {
                on_end.pen.will_end();
            }
        });
        socket.on_error(move |_, error| {
            match on_error.reads {
                true => on_error.pen.read_failed(&error),
                false => on_error.pen.write_failed(&error),
            }
            on_error.pen.will_cut();
            on_error.pen.will_leave();
        });
        self.owed.update(|owed| owed + 1);
        socket.on_close(move |_, _| on_close.owed.update(|owed| owed - 1));
        if self.roll(4) == 0 {
            socket.set_timeout(moment(&mut self.for_writing.borrow_mut()));
            socket.on_timeout(|socket| _ = socket.pause().resume());
        }
    }

    fn perhaps_pause(&self, socket: &Socket) {
        let (random, socket) = (&mut *self.for_reading.borrow_mut(), socket.clone());
        match random.u8(..8) {
            0 => _ = set_timeout(moment(random), resumption(socket.pause())),
            1 => _ = set_immediate(resumption(socket.pause())),
            _ => {}
        }
    }

    fn write(self: &Rc<Self>) {
        let socket = self.socket();
        if self.messages_left.get() == 0 || !socket.is_writable() {
            return self.finish();
        }
        self.messages_left.update(|left| left - 1);
        let (number, bytes) = self.pen.compose(&mut self.for_writing.borrow_mut());
        let has_room = if self.roll(2) == 0 {
            socket.write(bytes)
        } else {
            let party = Rc::clone(self);
            self.owed.update(|owed| owed + 1);
            socket.write_then(bytes, move |outcome| {
                party.owed.update(|owed| owed - 1);
                party.pen.conclude(number, outcome, Fate::InKernel);
            })
        };
        if socket.is_destroyed() {
            return;
        }
        self.pen.settle(number, Fate::Queued);
        match self.roll(16) {
            0 => self.rewrap(),
            1..8 if !has_room => {
                let mut party = Some(Rc::clone(self));
                socket.on_drain(move |_| party.take().iter().for_each(Self::write));
                return;
            }
            _ => {}
        }
        self.later(Self::write);
    }

    /// No byte may be lost in either direction.
    fn rewrap(self: &Rc<Self>) {
        self.socket.replace(Socket::from(self.socket().into_stream().unwrap()));
        self.listen();
    }

    fn finish(&self) {
        let socket = self.socket();
        let ending = self.temper.ending(&mut self.for_writing.borrow_mut());
        match ending {
            _ if socket.is_destroyed() => {}
            Ending::Reset => {
                self.pen.will_cut();
                self.pen.will_leave();
                socket.reset_and_destroy();
            }
            Ending::Close => {
                if socket.queued_bytes() > 0 {
                    self.pen.will_cut();
                }
                self.pen.will_leave();
                socket.destroy();
            }
            Ending::Drop => {
                self.pen.will_leave();
                drop(socket.into_stream());
            }
            Ending::Shutdown => {
                self.pen.will_end();
                socket.end();
            }
        }
    }
}

fn resumption(socket: &Socket) -> impl FnOnce() + use<> {
    let socket = socket.clone();
    move || _ = socket.resume()
}
