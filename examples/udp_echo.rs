//! Sends every datagram back to its sender: `udp_echo 127.0.0.1:7000`.

use std::{env, io};

use uvtask::net::UdpSocket;

fn main() -> io::Result<()> {
    let address = env::args().nth(1).unwrap_or_else(|| "127.0.0.1:7000".into());
    uvtask::block_on(async {
        let socket = UdpSocket::bind(address).await?;
        println!("listening on {}", socket.local_addr()?);
        let mut buffer = vec![0; 65_535];
        loop {
            let (length, sender) = socket.recv_from(&mut buffer).await?;
            // One sender that cannot be answered is no reason to stop.
            if let Err(error) = socket.send_to(&buffer[..length], sender).await {
                eprintln!("cannot answer {sender}: {error}");
            }
        }
    })
}
