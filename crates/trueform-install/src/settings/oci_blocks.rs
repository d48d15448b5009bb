//! The `oci_credentials` and `oci_default_credentials` blocks.

use super::oci_logins::{Login, Logins};
use super::syntax::{Fault, Item};

pub(super) fn add_logins(logins: &mut Logins, block: &Item) -> Result<(), Fault> {
    for repository in block.items()? {
        let mut settings = repository.items()?;
        settings.sort_by_key(|setting| &setting.name);
        let names: Vec<_> = settings.iter().map(|setting| setting.name.as_str()).collect();
        let values =
            settings.iter().map(|setting| setting.text()).collect::<Result<Vec<_>, _>>()?;
        let login = match (&names[..], &values[..]) {
            (["password", "username"], [password, user]) => {
                Login::Password(format!("{user}:{password}"))
            }
            (["docker_credentials_helper"], [name]) => Login::Helper((*name).into()),
            (["access_token"] | ["access_token", "refresh_token"], [token, ..]) => {
                Login::AccessToken((*token).into())
            }
            (["refresh_token"], [token]) => Login::RefreshToken((*token).into()),
            _ => {
                return Err(repository.fault(
                    "needs either username and password, or access_token and refresh_token, or \
                     docker_credentials_helper",
                ));
            }
        };
        logins.given.push((repository.name.to_lowercase(), login));
    }
    Ok(())
}

pub(super) fn set_defaults(logins: &mut Logins, block: &Item) -> Result<(), Fault> {
    let mut reads_files = true;
    for setting in block.items()? {
        match setting.name.as_str() {
            "discover_ambient_credentials" => {
                reads_files =
                    setting.text()?.parse().map_err(|_| setting.fault("must be true or false"))?;
            }
            "docker_style_config_files" => {
                logins.files = Some(setting.texts()?.into_iter().map(Into::into).collect());
            }
            "docker_credentials_helper" => {
                logins.given.push((String::new(), Login::Helper(setting.text()?.into())));
            }
            _ => return Err(setting.fault("is not a setting that trueform has")),
        }
    }
    if !reads_files {
        logins.files = Some(Vec::new());
    }
    Ok(())
}
