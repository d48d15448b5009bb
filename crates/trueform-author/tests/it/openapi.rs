//! What a provider declares, given its API's document. The interop tests compile and run such code.

use std::fs;

use serde_json::{Value as Json, json};
use tempfile::TempDir;
use trueform_author::openapi::{Api, Pick};
use trueform_author::scaffold::{self, Sdk};

pub(crate) struct Written(TempDir);

impl Written {
    pub(crate) fn file(&self, path: &str) -> String {
        fs::read_to_string(self.0.path().join("terraform-provider-acme").join(path)).unwrap()
    }

    /// Checks that the file has each of `parts`, whatever the spaces.
    #[track_caller]
    pub(crate) fn has(&self, path: &str, parts: &[&str]) -> &Self {
        let bare = |text: &str| text.split_whitespace().collect::<String>();
        let text = self.file(path);
        for part in parts {
            assert!(bare(&text).contains(&bare(part)), "no {part} in:\n{text}");
        }
        self
    }
}

pub(crate) fn from_bytes(document: &[u8], picks: &[&str]) -> Result<Written, String> {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("document");
    fs::write(&file, document).unwrap();
    let name = "acme".parse().unwrap();
    let picks: Vec<Pick> = picks.iter().map(|pick| pick.parse().unwrap()).collect();
    let api = Api::read(&file, &name, &picks).map_err(|error| error.to_string())?;
    let sdk = Sdk::Git("https://example.com/trueform.git".into());
    scaffold::create(folder.path(), &name, "example.com/me", &sdk, Some(&api)).unwrap();
    Ok(Written(folder))
}

#[track_caller]
pub(crate) fn write(document: &Json) -> Written {
    from_bytes(document.to_string().as_bytes(), &[]).unwrap()
}

#[track_caller]
pub(crate) fn refused(document: impl ToString, picks: &[&str], cause: &str) {
    let error = from_bytes(document.to_string().as_bytes(), picks).err().unwrap();
    assert!(error.contains(cause), "{error}");
}

pub(crate) fn content(schema: &Json) -> Json {
    json!({ "content": { "application/json": { "schema": schema } } })
}

pub(crate) fn takes(body: &Json, status: &str, reply: &Json) -> Json {
    json!({ "requestBody": content(body), "responses": { status: content(reply) } })
}

pub(crate) fn gives(reply: &Json) -> Json {
    json!({ "responses": { "200": content(reply) } })
}

pub(crate) fn empty() -> Json {
    json!({ "responses": { "204": {} } })
}

/// An object of strings. A name that ends with `!` is required.
pub(crate) fn object(names: &str) -> Json {
    let bare = |name: &str| name.trim_end_matches('!').to_owned();
    let properties = names.split(' ').map(|name| (bare(name), json!({ "type": "string" })));
    let required: Vec<_> = names.split(' ').filter(|name| name.ends_with('!')).map(bare).collect();
    json!({ "properties": Json::from_iter(properties), "required": required })
}

pub(crate) fn named(name: &str) -> Json {
    json!({ "$ref": format!("#/components/schemas/{name}") })
}

pub(crate) fn api(paths: Json) -> Json {
    json!({ "openapi": "3.0.3", "paths": paths })
}

pub(crate) fn things(create: &Json, update: &Json, read: &Json) -> Json {
    api(json!({
        "/things": { "post": takes(create, "201", read) },
        "/things/{thingId}": { "get": gives(read), "patch": takes(update, "200", read), "delete": empty() },
    }))
}

/// An API whose things have the schema `Thing`, among `schemas`.
pub(crate) fn with_schemas(schemas: Json) -> Json {
    let mut document = things(&named("Thing"), &named("Thing"), &named("Thing"));
    document["components"] = json!({ "schemas": schemas });
    document
}

#[test]
fn each_property_is_declared_by_the_requests_and_replies_that_have_it() {
    let mut document = things(
        &object("name! region password value"),
        &object("name! password value homePage"),
        &object("id name region data homePage url"),
    );
    document["paths"]["/things"]["post"]["responses"]["201"] = content(&object("id token"));
    write(&document).has(
        "src/thing.rs",
        &[
            r#"#[tf(rest = "/things/{id}")] pub(crate) struct Thing { #[tf(output, id)] id: String,"#,
            "#[tf(always_send)] name: String,",
            "#[tf(replace)] region: Option<String>,",
            ", password: Unreadable<Option<Secret<String>>>,",
            r#"#[tf(read_as = "data")] value: Option<String>,"#,
            r#"#[tf(update_only, api = "homePage")] home_page: Option<String>,"#,
            "#[tf(output, once)] token: Option<Secret<String>>,",
            "#[tf(output)] url: Option<String>,",
        ],
    );
}

#[test]
fn swagger_in_yaml_reads_as_people_save_it() {
    let yaml = "swagger: 2.0\nbasePath: /v2/\npaths:\n  /flags/{name}:\n    get:\n      responses:\n        \
                200: {schema: &flag {properties: {on: {enum: [yes, no]}}}}\n    put:\n      \
                parameters: [{in: body, name: b, schema: *flag}]\n    delete: {}\n";
    let windows = format!("\u{feff}{}", yaml.replace('\n', "\r\n"));
    let wide: Vec<_> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [yaml.as_bytes(), windows.as_bytes(), &wide] {
        let written = from_bytes(bytes, &[]).unwrap();
        written.has("src/lib.rs", &[r#"BASE_PATH: &str = "/v2";"#, "ACME_ENDPOINT", "ACME_TOKEN"]);
        let routes = r#"rest(path = "/flags/{name}", create = "PUT", update = "PUT")"#;
        let field = r#"#[tf(one_of = ["yes", "no"])] on: Option<String>"#;
        written.has("src/flag.rs", &[routes, "#[tf(send_all, cleared = omitted)]", field]);
    }
}

#[test]
fn a_child_follows_a_parent_that_can_be_renamed_and_its_example_declares_it() {
    let (project, label) = (object("name!"), object("id text!"));
    let document = api(json!({
        "/projects": { "post": takes(&project, "201", &project) },
        "/projects/{name}": { "get": gives(&project), "patch": takes(&project, "200", &project), "delete": empty() },
        "/projects/{name}/labels": { "post": takes(&label, "201", &label) },
        "/projects/{name}/labels/{id}": { "get": gives(&label), "delete": empty() },
    }));
    write(&document)
        .has("src/project.rs", &["#[tf(id, renamable, always_send)] name: String"])
        .has("src/label.rs", &["update = none", "#[tf(id, parent, in_url)] project_name: String"])
        .has(
            "examples/resources/acme_label/resource.tf",
            &[r#"resource "acme_project" "example""#, "project_name = acme_project.example.name"],
        );
}

#[test]
fn envelopes_and_lists_are_found() {
    let within = |key: &str, schema: Json| json!({ "properties": { key: schema } });
    let (sent, shown) = (within("key", object("title!")), within("key", object("id title")));
    let mut list = gives(&within("keys", json!({ "items": object("id title") })));
    list["parameters"] =
        json!([{ "name": "page", "in": "query", "schema": { "type": "integer", "default": 1 } }]);
    let mut document = api(json!({
        "/keys": { "get": list, "post": takes(&sent, "201", &shown) },
        "/keys/{id}": { "delete": empty() },
    }));
    let settings = r#"read = listed, update = none, body_in = "key", reply_in = "key",
        items_at = "keys", paging = Paging::numbered("page")"#;
    write(&document).has("src/key.rs", &[settings, "title: String"]);

    document["paths"]["/keys"]["get"]["parameters"][0]["name"] = "marker".into();
    refused(&document, &[], "has pages (see its marker)");
}

#[test]
fn a_reply_that_is_not_described_is_assumed_to_be_what_was_sent() {
    let post = json!({ "requestBody": content(&object("id rights")), "responses": { "204": {} } });
    let item = json!({ "get": { "responses": { "200": {} } }, "post": post, "delete": empty() });
    write(&api(json!({ "/roles/{name}": item, "/users/{id}": item })))
        .has(
            "src/role.rs",
            &[r#"create = "POST""#, ", rights: Option<String>", "#[tf(output, stable)] id:"],
        )
        .has("src/lib.rs", &[r#"api.envelope("data")"#])
        .has("NOT-EXPRESSED.md", &["its reply is not described", "/users/{id}`: no resource"]);
}

#[test]
fn an_id_in_doubt_is_refused_until_the_author_names_it() {
    let issue = object("id ref title");
    let document = api(json!({
        "/issues": { "post": takes(&object("title"), "201", &issue) },
        "/issues/{index}": { "get": gives(&issue), "delete": empty() },
    }));
    refused(&document, &[], "no property is evidently the {index}");
    refused(&document, &["issue=/isues/{index}"], "/issues/{index}");
    refused(
        &document,
        &["a=/issues/{ref}", "acme_a=/issues/{ref}"],
        "another -resource has that type",
    );
    let written = from_bytes(document.to_string().as_bytes(), &["acme_ticket=/issues/{ref}"]);
    written.unwrap().has("src/ticket.rs", &["#[tf(output, id)] r#ref: String"]);
    assert!("Ticket=/issues".parse::<Pick>().is_err() && "../a=/issues".parse::<Pick>().is_err());
}

#[test]
fn nothing_that_would_take_over_an_object_is_made_unasked() {
    let thing = object("id name");
    let mut document = things(&thing, &thing, &thing);
    document["paths"]["/things"]["post"]["summary"] = "Create or update a thing".into();
    refused(&document, &[], "may take over an object that exists");

    let settings = json!({ "get": gives(&thing), "put": takes(&thing, "200", &thing) });
    let document = api(json!({ "/settings": settings, "/flags/{name}": settings }));
    refused(&document, &[], "no resource was found");
    refused(&document, &["flag=/flags/{name}"], "could only take over");
    let written = from_bytes(document.to_string().as_bytes(), &["settings=/settings"]).unwrap();
    written.has("src/settings.rs", &["singleton"]).has("NOT-EXPRESSED.md", &["already there"]);
}

#[test]
fn the_token_is_sent_as_the_scheme_says() {
    let key = |name, description| json!({ "type": "apiKey", "in": "header", "name": name, "description": description });
    for (scheme, code) in [
        (json!({ "type": "http", "scheme": "Bearer" }), "api.bearer(&config.token)"),
        (json!({ "type": "http", "scheme": "basic" }), "api.basic(user,"),
        (json!({ "type": "oauth2" }), "api.bearer(&config.token)"),
        (key("X-Key", ""), r#"let header = "X-Key";"#),
        (key("Authorization", "Your key."), r#"let header = "Authorization";"#),
        (
            key("Authorization", "Prefix it with \"token\" and a space."),
            r#"format!("token {token}")"#,
        ),
        (
            key("Authorization", "Send `Authorization: ApiKey <key>`"),
            r#"format!("ApiKey {token}")"#,
        ),
        (json!({ "type": "apiKey", "in": "cookie", "name": "sid" }), r#"format!("sid={token}")"#),
    ] {
        let mut document = with_schemas(json!({ "Thing": object("id name") }));
        document["components"]["securitySchemes"] = json!({ "only": scheme });
        write(&document).has("src/lib.rs", &[code]);
    }
}

#[test]
fn a_reference_that_leads_nowhere_is_listed_or_refused() {
    let mut thing = object("id name");
    thing["properties"]["lost"] = named("Lost");
    thing["properties"]["far"] = json!({ "$ref": "other.yaml#/Far" });
    thing["properties"]["round"] = named("Round");
    thing["properties"]["inner"] = named("Thing");
    let mut document = with_schemas(json!({ "Thing": thing, "Round": named("Round") }));
    let notes = ["`lost`: left out", "no other file is read", "in a circle", "it contains itself"];
    write(&document).has("NOT-EXPRESSED.md", &notes);

    document["components"]["schemas"]["Thing"]["required"] = json!(["lost"]);
    refused(&document, &[], "a request needs lost, but it refers to #/components/schemas/Lost");
}

#[test]
fn a_small_document_that_stands_for_a_huge_one_is_cut_short() {
    let levels = |level: &dyn Fn(Json) -> Json| {
        let mut schemas: Json =
            (0..40).map(|at| (format!("L{at}"), level(named(&format!("L{}", at + 1))))).collect();
        schemas["L40"] = object("a");
        schemas["Thing"] = object("id");
        schemas["Thing"]["properties"]["deep"] = named("L0");
        with_schemas(schemas)
    };
    let wide = levels(
        &|next| json!({ "properties": Json::from_iter((0..20).map(|at| (format!("p{at}"), next.clone()))) }),
    );
    write(&wide).has("NOT-EXPRESSED.md", &["too many attributes", "nested too deep"]);
    let doubled = levels(&|next| json!({ "allOf": [next, next] }));
    write(&doubled).has("NOT-EXPRESSED.md", &["combined more than 64 deep"]);

    let alias = |at: usize| format!("a{}: &a{0} [{}]\n", at + 1, format!("*a{at},").repeat(10));
    let bomb = format!("openapi: 3.0.0\na0: &a0 x\n{}", (0..12).map(alias).collect::<String>());
    refused(bomb, &[], "cannot be read as YAML");
    refused(format!("{{\"a\": {}", "[".repeat(100_000)), &[], "recursion limit");
    refused(format!("a: {}", "[".repeat(100_000)), &[], "cannot be read as YAML");
}

#[test]
fn what_is_no_document_is_refused_with_the_cause() {
    refused("", &[], "Swagger 2 or OpenAPI 3");
    refused("<html></html>", &[], "Swagger 2 or OpenAPI 3");
    refused("{\n\"openapi\": ", &[], "line 2");
    refused(json!({ "openapi": "3.1.0", "paths": [1] }), &[], "no resource was found");
    assert!(from_bytes(b"openapi: \xe9", &[]).err().unwrap().contains("not UTF-8"));
}
