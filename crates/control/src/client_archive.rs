//! A service's client settings as files, and those as a tarball.

use std::io::{self, Write};
use std::path::{Component, Path};

use howdah_model::Sid;
use howdah_model::shell::quoted;
use howdah_protocol::Bytes;
use howdah_protocol::client::{ClientFile, ClientFiles};
use howdah_protocol::error::Problem;

/// An archive's comment, by which it is known when it is to be replaced.
pub const MARK: &str = "Howdah client settings";
const ENV_FILE: &str = "client.env";

/// With one more for the variables, unless the pack has a file of that name.
pub fn files_of(settings: &ClientFiles) -> Result<Vec<ClientFile>, Problem> {
    let is_below =
        |path: &str| (Path::new(path).components()).all(|it| matches!(it, Component::Normal(_)));
    let mut files = settings.files.clone();
    if let Some(stray) = files.iter().find(|file| !is_below(&file.path)) {
        let message = format!("the server names `{}`, outside the folder", stray.path);
        return Err(Problem::new("internal", message));
    }
    if !settings.env.is_empty() && files.iter().all(|file| file.path != ENV_FILE) {
        let line = |(name, value): (&String, &String)| {
            format!("export {}={}\n", quoted(name), quoted(value))
        };
        files.push(ClientFile {
            path: ENV_FILE.to_owned(),
            mode: 0o644,
            content: Bytes::new(String::from_iter(settings.env.iter().map(line))),
        });
    }
    Ok(files)
}

pub fn tarball(out: impl Write, folder: &Sid, files: &[ClientFile]) -> io::Result<()> {
    let packer = flate2::GzBuilder::new().comment(MARK);
    let mut archive = tar::Builder::new(packer.write(out, flate2::Compression::default()));
    for file in files {
        let mut header = tar::Header::new_gnu();
        header.set_size(file.content.len() as u64);
        header.set_mode(file.mode);
        header.set_mtime(howdah_store::now().unsigned_abs() / 1000);
        header.set_uid(0);
        header.set_gid(0);
        let path = format!("{folder}/{}", file.path);
        archive.append_data(&mut header, path, &*file.content)?;
    }
    archive.into_inner()?.finish().map(drop)
}
