//! Facts about the machine and this process.
//!
//! Every function is synchronous, works on any thread, and starts neither the runtime nor a thread.
//! Sizes are in bytes. Names and paths are kept as they are, UTF-8 or not.
//!
//! ```
//! use uvtask::system;
//!
//! let os = system::os()?;
//! println!("{} with {} CPUs", os.name.display(), system::cpus()?.len());
//! println!("{} of {} bytes are free", system::free_memory(), system::total_memory());
//! # std::io::Result::Ok(())
//! ```
//!
//! What the standard library does already is not repeated here:
//!
//! | For | Use |
//! |---|---|
//! | Reading the environment | [`std::env::var_os`], [`std::env::vars_os`] |
//! | Changing the environment | [`Command::env`](std::process::Command::env) and [`env_remove`](std::process::Command::env_remove), for a child. [`std::env::set_var`] and [`remove_var`](std::env::remove_var) are `unsafe`, since other threads may be reading it. |
//! | The current directory | [`std::env::current_dir`], [`std::env::set_current_dir`] |
//! | The home and temporary directories | [`std::env::home_dir`], [`std::env::temp_dir`] |
//! | The program's path | [`std::env::current_exe`] |
//! | The process's id and its parent's | [`std::process::id`], [`std::os::unix::process::parent_id`] |
//! | High-resolution time | [`std::time::Instant`] |
//! | How many threads to run | [`std::thread::available_parallelism`] |

mod cpu;
mod group;
mod host;
mod interface;
mod memory;
mod os;
mod priority;
mod random;
mod title;
mod usage;
mod user;

pub use cpu::{Cpu, CpuTimes, LoadAverage, cpus, load_average};
pub use group::{Group, group, group_id};
pub use host::{host_name, uptime};
pub use interface::{InterfaceAddress, interface_addresses};
pub use memory::{available_memory, free_memory, memory_limit, resident_memory, total_memory};
pub use os::{Os, os};
pub use priority::{priority, set_priority};
pub use random::{fill_random, random_bytes};
pub use title::{MAX_TITLE_LEN, set_title, title};
pub use usage::{ResourceUsage, resource_usage};
pub use user::{User, current_user, user, user_id};
