//! What becomes of a document that leaves a doubt which could cost an object or a secret.

use serde_json::{Value as Json, json};

use crate::openapi::{
    api, content, empty, from_bytes, gives, named, object, refused, takes, things, with_schemas,
    write,
};

/// `names` as an object of strings, with `key` beside them.
fn with(names: &str, key: &str, schema: Json) -> Json {
    let mut object = object(names);
    object["properties"][key] = schema;
    object
}

/// An API whose things have the property `key`.
fn with_property(key: &str, schema: Json) -> Json {
    with_schemas(json!({ "Thing": with("id", key, schema) }))
}

#[test]
fn no_id_is_taken_from_a_reply_that_may_be_something_else() {
    let (sent, thing) = (object("name"), object("id name status"));
    for (status, reply, cause) in [
        ("202", object("id status"), "it is a 202"),
        ("201", named("Cart"), "what another path gives"),
        ("201", with("id status", "thing", thing.clone()), "the object in thing"),
        ("201", object("id name thingId"), "the object in thingId"),
        ("200", object("id progress"), "which has no progress"),
    ] {
        let mut document = things(&sent, &sent, &thing);
        document["paths"]["/things"]["post"] = takes(&sent, status, &reply);
        document["paths"]["/carts/{id}"] = json!({ "get": gives(&named("Cart")) });
        document["components"] = json!({ "schemas": { "Cart": object("id name") } });
        refused(&document, &[], cause);
        refused(&document, &["thing=/things/{id}"], cause);
    }
    for (status, reply) in [("202", thing.clone()), ("201", object("id"))] {
        let mut document = things(&sent, &sent, &thing);
        document["paths"]["/things"]["post"] = takes(&sent, status, &reply);
        write(&document).has("src/thing.rs", &["#[tf(output, id)] id: String"]);
    }
}

#[test]
fn a_related_object_is_no_envelope() {
    let (sent, inner) = (object("name!"), object("id name"));
    let document = |reply| things(&sent, &sent, &reply);
    write(&document(with("thing_id title", "owner", inner.clone())))
        .has("src/thing.rs", &[r#"rest = "/things/{thing_id}""#, "title:", "owner:"]);
    refused(
        document(with("number title", "owner", inner.clone())),
        &[],
        "no property is evidently",
    );
    write(&document(with("took", "thing", inner)))
        .has("src/thing.rs", &[r#"reply_in = "thing""#])
        .has("NOT-EXPRESSED.md", &["`took`: left out"]);
}

#[test]
fn an_upsert_is_known_by_any_of_its_words() {
    let document = |key: &str, text: &str| {
        let mut document = with_schemas(json!({ "Thing": object("id name") }));
        document["paths"]["/things"]["post"][key] = text.into();
        document
    };
    for (key, text) in [
        ("operationId", "upsertThing"),
        ("operationId", "Things_CreateOrUpdate"),
        ("summary", "Create/update a thing"),
        ("description", "Saves it. Updates it if one with this name already exists."),
    ] {
        refused(document(key, text), &[], "may take over an object that exists");
    }
    write(&document("description", "Returns 409 if it already exists."))
        .has("src/thing.rs", &["struct Thing"]);
}

#[test]
fn a_list_with_any_sign_of_pages_that_cannot_be_followed_is_refused() {
    let thing = object("id name");
    let list = json!({ "items": thing });
    let document = |get: Json| {
        api(json!({
            "/things": { "get": get, "post": takes(&object("name"), "201", &thing) },
            "/things/{id}": { "delete": empty() },
        }))
    };
    let asked = |name: &str, schema: Json| {
        let mut get = gives(&list);
        get["parameters"] = json!([{ "name": name, "in": "query", "schema": schema }]);
        document(get)
    };
    for (name, kind) in
        [("$skip", "integer"), ("from", "string"), ("n", "integer"), ("offset", "string")]
    {
        refused(asked(name, json!({ "type": kind })), &[], &format!("(see its {name})"));
    }
    for key in ["@odata.nextLink", "links", "has_more", "total"] {
        let page = with(key, "data", list.clone());
        refused(document(gives(&page)), &[], &format!("(see its {key})"));
    }
    let mut get = gives(&list);
    get["responses"]["200"]["headers"] = json!({ "X-Next-Page": {} });
    refused(document(get), &[], "(see its X-Next-Page)");

    let since = asked("since", json!({ "type": "string", "format": "date-time" }));
    for whole in [since, document(gives(&with("ok", "data", list.clone())))] {
        write(&whole).has("src/thing.rs", &["read = listed"]);
    }
}

#[test]
fn a_value_with_a_secret_anywhere_in_it_is_secret() {
    let (text, password) =
        (json!({ "type": "string" }), json!({ "type": "string", "format": "password" }));
    for (key, schema, ty) in [
        ("codes", json!({ "items": password }), "Secret<Vec<"),
        ("env", json!({ "additionalProperties": password }), "Secret<BTreeMap<"),
        ("pin", json!({ "oneOf": [password, text] }), "Secret<String>"),
        ("auth", json!({ "oneOf": [text, object("password")] }), "Secret<Value>"),
        ("api_keys", json!({ "items": text }), "Secret<Vec<"),
        ("tags", json!({ "items": text }), "Vec<"),
    ] {
        write(&with_property(key, schema)).has("src/thing.rs", &[&format!("{key}: Option<{ty}")]);
    }
    for (names, ty) in [("password", "Secret<Value>"), ("label", "Value")] {
        let mut document = with_property("tree", named("Tree"));
        document["components"]["schemas"]["Tree"] = with(names, "child", named("Tree"));
        write(&document).has("src/thing.rs", &[&format!("child: Option<{ty}>")]);
    }
}

#[test]
fn a_costly_pattern_is_left_to_the_api_or_counted() {
    let text = |pattern: String| json!({ "type": "string", "pattern": pattern });
    write(&with_property("a", text(format!("(?i){}", r"\p{Any}".repeat(140)))))
        .has("NOT-EXPRESSED.md", &["`a`: only the API checks its pattern"]);

    let mut thing = object("id");
    for at in 0..100 {
        thing["properties"][format!("p{at}")] = text(format!("[{}]", r"\p{Any}".repeat(140)));
    }
    refused(with_schemas(json!({ "Thing": thing })), &[], "more than can be worked through");
}

#[test]
fn an_update_that_cannot_be_used_does_not_become_a_replacement_unasked() {
    let form = json!({ "content": { "multipart/form-data": {} } });
    for body in [content(&named("Lost")), content(&json!({ "type": "object" })), form, json!({})] {
        let mut document = with_schemas(json!({ "Thing": object("id name") }));
        document["paths"]["/things/{thingId}"]["patch"]["requestBody"] = body;
        refused(&document, &[], "every change would replace the object");
        from_bytes(document.to_string().as_bytes(), &["thing=/things/{id}"])
            .unwrap()
            .has("src/thing.rs", &["update = none"])
            .has("NOT-EXPRESSED.md", &["every change replaces the object"]);
    }
}

#[test]
fn a_variable_in_the_base_path_is_left_to_the_user() {
    let served = |url: &str, variable: Json| {
        let mut document = with_schemas(json!({ "Thing": object("id name") }));
        document["servers"] = json!([{ "url": url, "variables": { "a": variable } }]);
        write(&document)
    };
    let written = served("https://example.com/accounts/{a}/v1", json!({ "default": "demo" }));
    written.has("NOT-EXPRESSED.md", &["must end with /accounts/{a}/v1"]);
    assert!(!written.file("src/lib.rs").contains("BASE_PATH"));
    served("https://example.com{a}/v1", json!({ "default": "/api" }))
        .has("src/lib.rs", &[r#""/api/v1""#])
        .has("NOT-EXPRESSED.md", &["is given its default"]);
    let base = [r#"BASE_PATH: &str = "/v1";"#];
    served("https://{a}.example.com/v1", json!({ "default": "demo" })).has("src/lib.rs", &base);
    served("https://example.com/{a}", json!({ "enum": ["v1"] })).has("src/lib.rs", &base);
}

#[test]
fn a_constraint_is_kept_or_listed() {
    let mut thing = object("id");
    thing["required"] = json!(["kind"]);
    let wide = json!({ "type": "integer", "minimum": 1, "maximum": 100, "exclusiveMaximum": true });
    thing["properties"]["n"] = json!({ "allOf": [wide, { "minimum": 2, "maximum": 10 }] });
    thing["properties"]["s"] =
        json!({ "type": "string", "allOf": [{ "pattern": "a" }, { "pattern": "b" }] });
    thing["properties"]["rows"] =
        json!({ "items": { "items": { "type": "string" }, "maxItems": 2 } });
    write(&with_schemas(json!({ "Thing": thing }))).has("src/thing.rs", &["range = 2..=10"]).has(
        "NOT-EXPRESSED.md",
        &[
            "`kind`: left out: a request requires it",
            "`rows`: only the API checks its maxItems",
            "`s`: only the API checks its allOf",
        ],
    );
}

/// An API whose things are found only in a list, which has this query parameter.
fn listed_with(name: &str, description: &str, schema: Json) -> Json {
    let thing = object("id name state");
    let mut get = gives(&json!({ "items": thing }));
    get["parameters"] =
        json!([{ "name": name, "in": "query", "description": description, "schema": schema }]);
    api(json!({
        "/things": { "get": get, "post": takes(&object("name"), "201", &thing) },
        "/things/{id}": { "delete": empty() },
    }))
}

#[test]
fn a_list_that_is_filtered_by_default_is_refused() {
    for (name, description, schema) in [
        ("state", "", json!({ "default": "open" })),
        ("filter[state]", "", json!({ "default": ["open"] })),
        ("state", "One of open, closed and all. Defaults to \"open\"", json!({})),
        ("state", "Filter by state. Default: open", json!({})),
    ] {
        let cause = format!("may leave objects out, since its {name} has a default");
        refused(listed_with(name, description, schema), &[], &cause);
    }
    for (name, schema) in [("state", json!({})), ("sort", json!({ "default": "name" }))] {
        write(&listed_with(name, "", schema)).has("src/thing.rs", &["read = listed"]);
    }
    let mut mended = listed_with("state", "Defaults to open", json!({ "default": "all" }));
    mended["paths"]["/things"]["get"]["parameters"][0]["required"] = true.into();
    write(&mended).has("src/thing.rs", &["read = listed", "?state=all"]);
}

#[test]
fn the_first_page_is_never_guessed() {
    let (zero, one) = (Some(r#"numbered_from("page", 0)"#), Some(r#"numbered("page")"#));
    for (description, mut schema, paging) in [
        ("Zero-based page index", json!({}), zero),
        ("The page, starting at 0.", json!({}), zero),
        ("", json!({ "default": 0 }), zero),
        ("", json!({ "minimum": 0 }), zero),
        ("page number of results to return (1-based)", json!({}), one),
        ("", json!({ "description": "The first page is 1" }), one),
        ("", json!({ "minimum": 1 }), one),
        ("", json!({ "minimum": 0, "exclusiveMinimum": true }), one),
        ("", json!({ "minimum": 0, "default": 1 }), one),
        ("The page", json!({}), None),
        ("", json!({ "default": 10 }), None),
        ("Zero-based", json!({ "default": 1 }), None),
    ] {
        schema["type"] = "integer".into();
        let document = listed_with("page", description, schema);
        if let Some(paging) = paging {
            write(&document).has("src/thing.rs", &[paging]);
        } else {
            refused(&document, &[], "whether its first page is 0 or 1");
        }
    }
}

#[test]
fn a_reply_with_strange_keys_and_none_of_the_inputs_may_be_a_job() {
    let thing = object("id name status created_at");
    let mut whole = thing.clone();
    for key in ["id", "status", "created_at"] {
        whole["properties"][key]["readOnly"] = true.into();
    }
    for sent in [object("name"), whole] {
        let mut document = things(&sent, &sent, &thing);
        let job = object("id status created_at progress error");
        document["paths"]["/things"]["post"] = takes(&sent, "200", &job);
        refused(&document, &[], "it is unlike the object, which has no error");
        for reply in ["id status created_at", "id name status warning"] {
            document["paths"]["/things"]["post"] = takes(&sent, "200", &object(reply));
            write(&document).has("src/thing.rs", &["#[tf(output, id)] id: String"]);
        }
    }
}

#[test]
fn an_envelope_that_only_the_update_has_is_refused() {
    let (sent, thing) = (object("name size"), object("id name size"));
    for update in [json!({ "properties": { "disk": sent } }), with("mask", "disk", sent.clone())] {
        let cause = "an update has the object in disk, and a create does not";
        refused(things(&sent, &update, &thing), &[], cause);
    }
    // A part of the object may have the same keys as the whole.
    let update = json!({ "properties": { "disk": sent } });
    write(&things(&sent, &update, &with("id name size", "disk", sent.clone())))
        .has("src/thing.rs", &["#[tf(update_only)] disk:"]);
}

#[test]
fn a_name_makes_no_secret_of_numbers() {
    let (text, count) = (json!({ "type": "string" }), json!({ "type": "integer" }));
    for (schema, is_secret) in [
        (json!({ "items": count }), false),
        (json!({ "additionalProperties": { "items": count } }), false),
        (json!({ "type": "string", "format": "int64" }), false),
        (json!({ "type": ["integer", "null"] }), false),
        (json!({ "anyOf": [count, { "type": "null" }] }), false),
        (json!({ "items": text }), true),
        (json!({ "type": ["string", "null"] }), true),
        (json!({ "type": ["integer", "string"] }), true),
        (json!({ "type": "array" }), true),
    ] {
        let within = json!({ "oneOf": [text, { "properties": { "max_tokens": schema } }] });
        for document in [with_property("max_tokens", schema), with_property("options", within)] {
            let source = write(&document).file("src/thing.rs");
            assert_eq!(source.contains("Secret<"), is_secret, "{document}\n{source}");
        }
    }
}
