//! Encoding replies.

use uvtask::Bytes;

pub(crate) enum Reply {
    Status(&'static str),
    Error(String),
    Integer(i64),
    Bulk(Bytes),
    Nil,
    Array(Vec<Reply>),
}

impl Reply {
    pub(crate) fn text(text: &'static str) -> Self {
        Self::Bulk(text.into())
    }

    pub(crate) fn count(count: usize) -> Self {
        Self::Integer(count as i64)
    }

    pub(crate) fn encode(&self) -> Vec<u8> {
        match self {
            Self::Status(status) => format!("+{status}\r\n").into(),
            Self::Error(why) => format!("-ERR {why}\r\n").into(),
            Self::Integer(number) => format!(":{number}\r\n").into(),
            Self::Bulk(data) => [format!("${}\r\n", data.len()).as_bytes(), data, b"\r\n"].concat(),
            Self::Nil => b"$-1\r\n".into(),
            Self::Array(items) => {
                let mut bytes = format!("*{}\r\n", items.len()).into_bytes();
                items.iter().for_each(|item| bytes.append(&mut item.encode()));
                bytes
            }
        }
    }
}
