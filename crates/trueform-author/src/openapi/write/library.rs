//! The provider's `lib.rs`: its arguments, its client and its list of resources.

use super::literal::string;
use super::prose::{doc_comment, printable};
use super::resource::Item;
use crate::Name;
use crate::openapi::design::{Connection, Design, SignIn};

/// rustfmt's `chain_width`.
const CHAIN_WIDTH: usize = 60;

pub(super) fn source(design: &Design, items: &[Item], name: &Name, address: &str) -> String {
    let Connection { base_path, sign_in, .. } = &design.connection;
    let mut modules: Vec<_> = items.iter().map(|item| &item.module).collect();
    modules.sort();
    let modules: String = modules.iter().map(|module| format!("mod {module};\n")).collect();
    let title = printable(&design.title);
    let doc = doc_comment(
        &format!("Manages the objects of {}.", if title.is_empty() { "an API" } else { &title }),
        "",
    );
    let (constant, endpoint) = match &**base_path {
        "" => (String::new(), "The API's URL, up to where its paths begin.".to_owned()),
        _ => (
            format!("const BASE_PATH: &str = {};\n\n", string(base_path)),
            format!("The server's URL, with or without `{base_path}` at the end."),
        ),
    };
    let endpoint = doc_comment(&endpoint, "    ");
    let (token, token_type) = match sign_in {
        SignIn::Unstated => {
            ("The token to sign in with, if the API needs one.", "Option<Secret<String>>")
        }
        SignIn::Basic => {
            ("Who to sign in as, and the password, as `USER:PASSWORD`.", "Secret<String>")
        }
        SignIn::Bearer | SignIn::Header { .. } => ("The token to sign in with.", "Secret<String>"),
    };
    let variable = name.variable();
    let connect = connect(&design.connection);
    let address = string(address);
    let resources: Vec<_> =
        items.iter().map(|it| format!(".resource::<{}::{}>()", it.module, it.name)).collect();
    let resources = match &resources[..] {
        [only] => format!("provider{only}"),
        _ => chain("provider", &resources),
    };
    format!(
        r#"//! The provider: its arguments, its client and its types.

{modules}
use trueform::http::Client;
use trueform::{{Object, Provider, Result, Secret}};

const ADDRESS: &str = {address};
{}{constant}{doc}#[derive(Object)]
struct Config {{
{endpoint}    #[tf(env = "{variable}_ENDPOINT")]
    endpoint: String,
    /// {token}
    #[tf(env = "{variable}_TOKEN")]
    token: {token_type},
}}

async fn connect(config: Config) -> Result<Client> {{
{connect}}}

pub fn provider() -> Provider<Client> {{
    let provider = Provider::new(ADDRESS, connect);
    {resources}
}}
"#,
        if constant.is_empty() { "\n" } else { "" },
    )
}

/// Each statement is short enough, whatever is in it, that rustfmt leaves it on its line.
fn connect(connection: &Connection) -> String {
    let mut lines = Vec::new();
    let mut add = |line: &str| lines.push(format!("    {line}\n"));
    if connection.base_path.is_empty() {
        add("let mut api = Client::builder(config.endpoint);");
    } else {
        add("let endpoint = config.endpoint.trim_end_matches('/');");
        add("let server = endpoint.strip_suffix(BASE_PATH).unwrap_or(endpoint);");
        add("let mut api = Client::builder(format!(\"{server}{BASE_PATH}\"));");
    }
    match &connection.sign_in {
        SignIn::Unstated => {
            add("if let Some(token) = &config.token {");
            add("    api = api.bearer(token);");
            add("}");
        }
        SignIn::Bearer => add("api = api.bearer(&config.token);"),
        SignIn::Basic => {
            add("let token = config.token.expose();");
            add("let (user, password) = token.split_once(':').unwrap_or((token, \"\"));");
            add("api = api.basic(user, &Secret::new(password.to_owned()));");
        }
        SignIn::Header { name, prefix } if prefix.is_empty() => {
            add(&format!("let header = {};", string(name)));
            add("api = api.secret_header(header, &config.token);");
        }
        SignIn::Header { name, prefix } => {
            add("let token = config.token.expose();");
            add(&format!("let value = format!({});", string(&format!("{prefix}{{token}}"))));
            add(&format!("api = api.secret_header({}, &Secret::new(value));", string(name)));
        }
    }
    if let Some(key) = connection.envelope {
        add("// The document does not say where a reply has its object.");
        add(&format!("api = api.envelope({});", string(key)));
    }
    if let Some(path) = &connection.confirm_with {
        add("// If the URL is wrong this fails too, and so no object is taken for deleted.");
        add(&format!("api = api.confirm_with({});", string(path)));
    }
    add("api.build()");
    lines.concat()
}

fn chain(start: &str, calls: &[String]) -> String {
    let one_line = format!("{start}{}", calls.concat());
    if one_line.len() <= CHAIN_WIDTH {
        return one_line;
    }
    format!("{start}\n        {}", calls.join("\n        "))
}
