//! `login` and `logout`.

use trueform_project::login;
use trueform_value::Diagnostics;

use crate::context::Context;
use crate::flags::{flags, operand};
use crate::shared_flags::INPUT;

flags! {
    struct LoginFlags {
        host: String = operand("HOSTNAME"),
        ..INPUT,
    }

    struct LogoutFlags {
        host: String = operand("HOSTNAME"),
    }
}

pub(super) fn login(context: &Context, LoginFlags { host }: LoginFlags) -> Result<(), Diagnostics> {
    let place = login::login(&context.project, &host)?;
    let ui = &context.ui;
    ui.print_line(&format!("{} The token for {host} is in {place}.", ui.paint.green("Logged in.")));
    Ok(())
}

pub(super) fn logout(
    context: &Context,
    LogoutFlags { host }: LogoutFlags,
) -> Result<(), Diagnostics> {
    context.ui.print_line(&match login::logout(&context.project, &host)? {
        Some(place) => {
            format!("Removed the token for {host} from {place}. It is valid until you revoke it.")
        }
        None => format!("No token for {host} is stored."),
    });
    Ok(())
}
