//! Compares what one end read with what the other wrote.

use crate::ledger::{DIGITS, Fate, Ledger, Message, Record};
use crate::opening::Medium;

/// Everything that is wrong with a conversation that is over.
pub(crate) fn faults(ledger: &Ledger, medium: Medium) -> Vec<String> {
    let of_direction = |from: usize| {
        let fault = judge(&ledger.ends[from], &ledger.ends[1 - from], medium).err()?;
        let fates: Vec<_> =
            ledger.ends[from].written.iter().map(|sent| (sent.bytes.len(), sent.fate)).collect();
        Some(format!("from end {from}: {fault}; it wrote {fates:?}"))
    };
    ledger.complaints.iter().cloned().chain((0..2).filter_map(of_direction)).collect()
}

fn judge(sender: &Record, receiver: &Record, medium: Medium) -> Result<(), String> {
    let mut arrivals = Arrivals::new(&sender.written);
    receiver.transcripts.iter().try_for_each(|transcript| arrivals.add(transcript))?;

    // Only TCP can tell its peer of a cut. Elsewhere, what reached the kernel must still come.
    let is_cut_unseen = sender.has_cut && medium != Medium::Tcp;
    let is_undisturbed = !(sender.has_cut || receiver.has_cut || receiver.has_left);
    for (number, message) in sender.written.iter().enumerate() {
        let why = match message.fate {
            _ if arrivals.is_whole[number] => continue,
            _ if message.placed_at.is_some_and(|time| time < arrivals.latest_beginning) => {
                "a later one came"
            }
            Fate::Queued | Fate::InKernel if is_undisturbed => "nothing cut the stream short",
            Fate::InKernel if receiver.saw_clean_end => "the end was clean",
            Fate::Queued if receiver.saw_clean_end && !is_cut_unseen => "the end was clean",
            _ => continue,
        };
        return Err(format!("message {number} is missing, though {why}"));
    }
    let may_tear = is_cut_unseen || sender.written.iter().any(|sent| sent.fate == Fate::Piecemeal);
    if arrivals.is_torn && receiver.saw_clean_end && !may_tear {
        return Err("a clean end came inside a message".into());
    }
    Ok(())
}

struct Arrivals<'a> {
    written: &'a [Message],
    is_whole: Vec<bool>,
    /// Whether the last message came only in part.
    is_torn: bool,
    latest_beginning: usize,
}

impl<'a> Arrivals<'a> {
    fn new(written: &'a [Message]) -> Self {
        Self { written, is_whole: vec![false; written.len()], is_torn: false, latest_beginning: 0 }
    }

    /// One reader's share must be whole messages in their order, but for the stream's last.
    fn add(&mut self, mut transcript: &[u8]) -> Result<(), String> {
        let mut latest_beginning = 0;
        while let Some(digits) = transcript.get(..DIGITS) {
            let digits = String::from_utf8_lossy(digits);
            let number = digits.parse().ok().filter(|number| *number < self.written.len());
            let number: usize = number.ok_or_else(|| format!("{digits:?} begins no message"))?;
            let message = &self.written[number];
            let length = message.bytes.len().min(transcript.len());
            let fault = match message.placed_at {
                _ if transcript[..length] != message.bytes[..length] => Some("is garbled"),
                _ if self.is_whole[number] => Some("came twice"),
                _ if message.fate == Fate::Unsent => Some("came, though it was not sent"),
                Some(time) if time < latest_beginning => Some("was overtaken"),
                _ => None,
            };
            fault.map_or(Ok(()), |fault| Err(format!("message {number} {fault}")))?;
            latest_beginning = latest_beginning.max(message.began_at);
            self.latest_beginning = self.latest_beginning.max(latest_beginning);
            if length < message.bytes.len() {
                break;
            }
            self.is_whole[number] = true;
            transcript = &transcript[length..];
        }
        match !transcript.is_empty() && std::mem::replace(&mut self.is_torn, true) {
            true => Err("two readers each have part of a message".into()),
            false => Ok(()),
        }
    }
}
