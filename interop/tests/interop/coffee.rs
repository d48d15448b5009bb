//! The example provider, against a shop that this test runs.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use serde_json::{Value as Json, json};
use tiny_http::{Request, Response, Server};

use crate::harness::{Cli, Project};

under!([terraform, tofu, trueform]: order_lifecycle);

const TOKEN: &str = "not-for-the-log";

type Orders = Arc<Mutex<BTreeMap<u64, Json>>>;

fn coffee(id: u64) -> Json {
    let (name, price) = [("espresso", 2.1), ("latte", 3.3), ("geisha", 12.0)][id as usize];
    json!({ "id": id, "name": name, "teaser": "hot", "description": "", "price": price, "image": "/cup.png" })
}

fn answer(request: &mut Request, orders: &mut BTreeMap<u64, Json>) -> Option<Json> {
    let id = request
        .url()
        .strip_prefix("/orders/")
        .map_or(orders.len() as u64 + 1, |id| id.parse().unwrap());
    match request.method().as_str() {
        "GET" if request.url() == "/coffees" => Some((0..3).map(coffee).collect()),
        "GET" => orders.get(&id).cloned(),
        "DELETE" => orders.remove(&id),
        _ => {
            let lines: Vec<Json> = serde_json::from_reader(request.as_reader()).unwrap();
            let item = |line: &Json| json!({ "coffee": coffee(line["coffee_id"].as_u64().unwrap()), "quantity": line["quantity"] });
            orders.insert(
                id,
                json!({ "id": id, "items": lines.iter().rev().map(item).collect::<Json>() }),
            );
            orders.get(&id).cloned()
        }
    }
}

/// Every third request is throttled.
fn open_shop() -> (String, Orders) {
    let server = Server::http("127.0.0.1:0").unwrap();
    let orders = Orders::default();
    let shop = (format!("http://{}", server.server_addr()), orders.clone());
    std::thread::spawn(move || {
        for (count, mut request) in server.incoming_requests().enumerate() {
            let is_known =
                request.headers().iter().any(|header| header.value.as_str().ends_with(TOKEN));
            let body = match (is_known, count % 3) {
                (false, _) => Err(401),
                (_, 1) => Err(429),
                _ => answer(&mut request, &mut orders.lock().unwrap()).ok_or(404),
            };
            let response =
                Response::from_string(body.as_ref().map(Json::to_string).unwrap_or_default());
            request.respond(response.with_status_code(body.err().unwrap_or(200))).unwrap();
        }
    });
    shop
}

fn order_lifecycle(cli: Cli) {
    let config = r#"
        terraform {
          required_providers {
            coffee = { source = "trueform.local/examples/coffee" }
          }
        }
        data "coffee_menu" "cheap" { max_price = 5 }
        resource "coffee_order" "team" {
          items = [
            { coffee_id = data.coffee_menu.cheap.ids.espresso, quantity = 2 },
            { coffee_id = data.coffee_menu.cheap.ids.latte, quantity = 1 },
          ]
        }
        output "items" { value = [for item in coffee_order.team.items : "${item.quantity} ${item.name} ${item.price}"] }
    "#;
    let (url, orders) = open_shop();
    let mut project = Project::new(cli, config);
    project.init();
    project.run(&["validate"], 0);
    project.run(&["plan"], 1).has("must be set, here or in COFFEE_TOKEN");
    project.env.extend([("COFFEE_URL".into(), url), ("COFFEE_TOKEN".into(), TOKEN.into())]);

    project.env.push(("TF_LOG".into(), "debug".into()));
    project.apply().has("Bearer (sensitive value)").lacks(TOKEN);
    project.env.pop();
    assert_eq!(project.output("items"), json!(["2 espresso 2.1", "1 latte 3.3"]));

    project.edit("quantity = 2 },", "quantity = 3 },\n{ coffee_id = 2, quantity = 1 },");
    project.apply().has("0 added, 1 changed");
    assert_eq!(project.output("items"), json!(["3 espresso 2.1", "1 geisha 12", "1 latte 3.3"]));
    project.plans_nothing();

    project.run(&["state", "rm", "coffee_order.team"], 0);
    project.run(&["import", "coffee_order.team", "1"], 0);
    project.apply().has("0 added, 0 changed, 0 destroyed");
    project.destroy();
    assert!(orders.lock().unwrap().is_empty());
}
