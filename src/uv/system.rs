//! libuv's queries about the machine and the process.
//!
//! None uses a loop, the thread pool or the environment, so any thread may call them unlocked.
//! What libuv allocates is copied and freed before each function returns.

use std::ffi::{CStr, OsStr, OsString, c_char, c_int};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, SocketAddrV6};
use std::os::unix::ffi::OsStrExt;
use std::{io, mem, ptr, slice};

use libuv_sys2 as libuv;

use super::{Code, cpu_files};

pub(crate) use libuv::{uv_cpu_times_s as CpuTimes, uv_rusage_t as Usage, uv_timeval_t as Timeval};

pub(crate) struct Uname {
    pub(crate) name: OsString,
    pub(crate) release: OsString,
    pub(crate) version: OsString,
    pub(crate) machine: OsString,
}

pub(crate) struct Cpu {
    pub(crate) model: OsString,
    pub(crate) megahertz: c_int,
    /// In milliseconds.
    pub(crate) times: CpuTimes,
}

pub(crate) struct Passwd {
    pub(crate) name: OsString,
    pub(crate) group_id: u32,
    pub(crate) home: OsString,
    pub(crate) shell: OsString,
}

pub(crate) struct Group {
    pub(crate) name: OsString,
    pub(crate) members: Vec<OsString>,
}

pub(crate) struct Interface {
    pub(crate) name: OsString,
    pub(crate) mac: [u8; 6],
    pub(crate) is_loopback: bool,
    pub(crate) address: SocketAddr,
    pub(crate) netmask: IpAddr,
}

pub(crate) fn uname() -> Result<Uname, Code> {
    let mut names =
        libuv::uv_utsname_t { sysname: [0; _], release: [0; _], version: [0; _], machine: [0; _] };
    // SAFETY: libuv fills each field with a NUL-terminated string.
    unsafe {
        Code::check(libuv::uv_os_uname(&mut names))?;
        Ok(Uname {
            name: copy_text(names.sysname.as_ptr()),
            release: copy_text(names.release.as_ptr()),
            version: copy_text(names.version.as_ptr()),
            machine: copy_text(names.machine.as_ptr()),
        })
    }
}

pub(crate) fn host_name() -> Result<OsString, Code> {
    // No system's `UV_MAXHOSTNAMESIZE` is larger.
    let mut buffer = [0; 257];
    let mut size = buffer.len();
    // SAFETY: on success libuv has written a NUL-terminated string of at most `size` bytes.
    unsafe {
        Code::check(libuv::uv_os_gethostname(buffer.as_mut_ptr(), &mut size))?;
        Ok(copy_text(buffer.as_ptr()))
    }
}

pub(crate) fn uptime_seconds() -> Result<f64, Code> {
    let mut seconds = 0.0;
    // SAFETY: libuv writes one number.
    Code::check(unsafe { libuv::uv_uptime(&mut seconds) })?;
    Ok(seconds)
}

pub(crate) fn load_average() -> [f64; 3] {
    let mut loads = [0.0; 3];
    // SAFETY: libuv writes at most three numbers.
    unsafe { libuv::uv_loadavg(loads.as_mut_ptr()) };
    loads
}

pub(crate) fn cpus() -> io::Result<Vec<Cpu>> {
    cpu_files::check()?;
    let (mut first, mut count) = (ptr::null_mut(), 0);
    // SAFETY: on success there are `count` entries, valid with their strings until they are freed.
    unsafe {
        Code::check(libuv::uv_cpu_info(&mut first, &mut count))?;
        let cpus = entries(first, count)
            .iter()
            .map(|cpu| Cpu {
                model: copy_text(cpu.model),
                megahertz: cpu.speed,
                times: cpu.cpu_times,
            })
            .collect();
        libuv::uv_free_cpu_info(first, count);
        Ok(cpus)
    }
}

pub(crate) fn total_memory() -> u64 {
    // SAFETY: it has no preconditions.
    unsafe { libuv::uv_get_total_memory() }
}

pub(crate) fn free_memory() -> u64 {
    // SAFETY: it has no preconditions.
    unsafe { libuv::uv_get_free_memory() }
}

pub(crate) fn constrained_memory() -> u64 {
    // SAFETY: it has no preconditions.
    unsafe { libuv::uv_get_constrained_memory() }
}

pub(crate) fn available_memory() -> u64 {
    // SAFETY: it has no preconditions.
    unsafe { libuv::uv_get_available_memory() }
}

pub(crate) fn resident_memory() -> Result<u64, Code> {
    let mut bytes = 0;
    // SAFETY: libuv writes one number.
    Code::check(unsafe { libuv::uv_resident_set_memory(&mut bytes) })?;
    Ok(bytes as u64)
}

pub(crate) fn usage() -> Result<Usage, Code> {
    // SAFETY: the struct holds only integers, and libuv writes only within it.
    unsafe {
        let mut usage = mem::zeroed();
        Code::check(libuv::uv_getrusage(&mut usage))?;
        Ok(usage)
    }
}

pub(crate) fn user_id() -> u32 {
    // SAFETY: it has no preconditions.
    unsafe { libc::geteuid() }
}

pub(crate) fn group_id() -> u32 {
    // SAFETY: it has no preconditions.
    unsafe { libc::getegid() }
}

pub(crate) fn passwd(id: u32) -> Result<Option<Passwd>, Code> {
    // SAFETY: zeroes are a valid entry. On success its strings are valid until it is freed.
    unsafe {
        let mut entry = mem::zeroed();
        if !found(libuv::uv_os_get_passwd2(&mut entry, id))? {
            return Ok(None);
        }
        let passwd = Passwd {
            name: copy_text(entry.username),
            // libuv widened it from a `gid_t`.
            group_id: entry.gid as u32,
            home: copy_text(entry.homedir),
            shell: copy_text(entry.shell),
        };
        libuv::uv_os_free_passwd(&mut entry);
        Ok(Some(passwd))
    }
}

pub(crate) fn group(id: u32) -> Result<Option<Group>, Code> {
    // SAFETY: zeroes are a valid entry. On success its strings, and its list of members, which a
    // null pointer ends, are valid until it is freed.
    unsafe {
        let mut entry = mem::zeroed();
        if !found(libuv::uv_os_get_group(&mut entry, id))? {
            return Ok(None);
        }
        let members = (0..)
            .map(|index| *entry.members.add(index))
            .take_while(|member| !member.is_null())
            .map(|member| copy_text(member))
            .collect();
        let group = Group { name: copy_text(entry.groupname), members };
        libuv::uv_os_free_group(&mut entry);
        Ok(Some(group))
    }
}

pub(crate) fn priority(pid: libc::pid_t) -> Result<i32, Code> {
    let mut nice = 0;
    // SAFETY: libuv writes one number.
    Code::check(unsafe { libuv::uv_os_getpriority(pid, &mut nice) })?;
    Ok(nice)
}

/// On Linux this changes only the one thread whose id is `pid`.
pub(crate) fn set_priority(pid: libc::pid_t, nice: i32) -> Result<(), Code> {
    // SAFETY: it has no preconditions.
    Code::check(unsafe { libuv::uv_os_setpriority(pid, nice) })
}

pub(crate) fn interfaces() -> Result<Vec<Interface>, Code> {
    let (mut first, mut count) = (ptr::null_mut(), 0);
    // SAFETY: on success there are `count` entries, as libuv made them until they are freed.
    unsafe {
        Code::check(libuv::uv_interface_addresses(&mut first, &mut count))?;
        let interfaces = entries(first, count).iter().filter_map(|one| interface(one)).collect();
        libuv::uv_free_interface_addresses(first, count);
        Ok(interfaces)
    }
}

/// # Safety
///
/// `entry` is from `uv_interface_addresses`, and has not been freed.
unsafe fn interface(entry: &libuv::uv_interface_address_t) -> Option<Interface> {
    // bindgen names the fields of an address differently on each system, and `libc` does not.
    let address = (&raw const entry.address).cast::<libc::sockaddr_in>();
    let netmask = (&raw const entry.netmask).cast::<libc::sockaddr_in>();
    // SAFETY: both unions hold the member that the address's family names. The netmask's own
    // family is not used, since BSDs leave it unset.
    let (address, netmask) = unsafe {
        match c_int::from((*address).sin_family) {
            libc::AF_INET => {
                let [address, netmask] = [*address, *netmask]
                    .map(|raw| Ipv4Addr::from(raw.sin_addr.s_addr.to_ne_bytes()));
                ((address, 0).into(), netmask.into())
            }
            libc::AF_INET6 => {
                let [address, netmask] =
                    [address, netmask].map(|raw| *raw.cast::<libc::sockaddr_in6>());
                let ip = address.sin6_addr.s6_addr.into();
                let scoped = SocketAddrV6::new(ip, 0, 0, address.sin6_scope_id);
                (scoped.into(), Ipv6Addr::from(netmask.sin6_addr.s6_addr).into())
            }
            _ => return None,
        }
    };
    Some(Interface {
        // SAFETY: the name lives as long as the entry.
        name: unsafe { copy_text(entry.name) },
        mac: entry.phys_addr.map(|byte| byte.to_ne_bytes()[0]),
        is_loopback: entry.is_internal != 0,
        address,
        netmask,
    })
}

pub(crate) fn fill_random(buffer: &mut [u8]) -> Result<(), Code> {
    // libuv refuses 2 GiB or more at once.
    buffer.chunks_mut(1 << 30).try_for_each(|chunk| {
        let (start, length) = (chunk.as_mut_ptr().cast(), chunk.len());
        // SAFETY: with no callback, libuv fills the chunk on this thread, and uses neither the
        // loop nor the request.
        Code::check(unsafe {
            libuv::uv_random(ptr::null_mut(), ptr::null_mut(), start, length, 0, None)
        })
    })
}

/// Whether a lookup of a user or group found an entry.
fn found(status: c_int) -> Result<bool, Code> {
    match status {
        libuv::uv_errno_t_UV_ENOENT => Ok(false),
        _ => Code::check(status).map(|()| true),
    }
}

/// # Safety
///
/// `text` is null or a NUL-terminated string.
pub(super) unsafe fn copy_text(text: *const c_char) -> OsString {
    if text.is_null() {
        return OsString::new();
    }
    // SAFETY: the caller promises it.
    OsStr::from_bytes(unsafe { CStr::from_ptr(text) }.to_bytes()).to_owned()
}

/// # Safety
///
/// `first` points to `count` entries that live for `'a`. It may be null if there are none.
unsafe fn entries<'a, T>(first: *const T, count: c_int) -> &'a [T] {
    match usize::try_from(count) {
        // SAFETY: the caller promises it.
        Ok(count @ 1..) => unsafe { slice::from_raw_parts(first, count) },
        _ => &[],
    }
}
