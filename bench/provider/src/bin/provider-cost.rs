//! Measures null providers through one client, over TLS. Usage: `provider-cost BINARY...`

use std::error::Error;
use std::fs;
use std::sync::Arc;
use std::time::{Duration, Instant};

use trueform_contract::{Block, Mode, Object, PlanRequest, Provider, Reply, propose};
use trueform_plugin::Binary;
use trueform_value::{Diagnostics, Type, Value, convert};

type Outcome<T> = Result<T, Box<dyn Error>>;

const STARTS: usize = 21;
const PLANS: u32 = 10_000;
const LARGE_PLANS: u32 = 50;
/// The SDK's private state. Without it, an object is taken for one that a Go provider wrote.
const AFTER_AN_APPLY: &str = r#"{"trueform":{"version":1,"memo":{}}}"#;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Outcome<()> {
    for program in std::env::args().skip(1) {
        println!("{program}");
        // Each start needs a `Binary` of its own, since one that has its schema starts nothing.
        let binary = || Binary::new("null", &program);
        let mut starts = Vec::new();
        for _ in 0..STARTS {
            let began = Instant::now();
            let provider = binary().launch().await.map_err(|error| error.to_string())?;
            accept(provider.schema().await)?;
            starts.push(began.elapsed());
            provider.close().await;
        }
        starts.sort();
        println!("  start to schema: {:.1?}", starts[STARTS / 2]);

        let provider = binary().launch().await.map_err(|error| error.to_string())?;
        measure_plans(&provider).await?;
        provider.close().await;
    }
    Ok(())
}

async fn measure_plans(provider: &Arc<dyn Provider>) -> Outcome<()> {
    let schema = accept(provider.schema().await)?;
    accept(provider.configure(Value::empty_object()).await)?;
    let find = |name| schema.types(Mode::Managed).get(name).and_then(Result::ok);

    let null = find("null_resource").ok_or("there is no null_resource")?;
    let triggers = Value::map(&Type::String, [("name", Value::string("item"))]);
    let config = Value::object([("id", Value::null(Type::String)), ("triggers", triggers)]);
    let (cpu, _) =
        cost(provider, request("null_resource", &null.block, null.block.null(), config), PLANS)
            .await?;
    println!("  CPU per plan: {cpu:.0?}\n  peak memory: {}", child_status("VmHWM:")?);

    let Some(firewall) = find("null_firewall") else { return Ok(()) };
    for size in [1_000, 10_000] {
        // One rule goes, and one comes.
        let prior = rules(0..size, |port| Value::string(format!("rule-{port}")));
        let config = rules(1..size + 1, |_| Value::null(Type::String));
        let [prior, config] = [prior, config].map(|it| convert(&it, firewall.block.ty()));
        let request = request("null_firewall", &firewall.block, prior?, config?);
        let (cpu, wall) = cost(provider, request, LARGE_PLANS).await?;
        println!("  plan of {size} blocks: {wall:.0?}, and the provider's CPU {cpu:.0?}");
    }
    Ok(())
}

fn rules(ports: std::ops::Range<u32>, id: impl Fn(u32) -> Value) -> Value {
    let rule = |port| {
        let source = Value::string(format!("10.0.{}.0/24", port % 256));
        Value::object([
            ("id", id(port)),
            ("port", Value::number(i64::from(port))),
            ("source", source),
        ])
    };
    Value::object([("id", id(0)), ("rule", Value::set(rule(0).ty(), ports.map(rule)))])
}

fn request(type_name: &str, block: &Block, prior: Value, config: Value) -> PlanRequest {
    let proposed = propose(block, &prior, &config);
    let private = if prior.is_null() { "" } else { AFTER_AN_APPLY };
    let prior = Object { private: private.into(), ..Object::new(prior) };
    PlanRequest { type_name: type_name.into(), prior, config, proposed }
}

/// The provider's CPU time, and the time that passes, for one plan.
async fn cost(
    provider: &Arc<dyn Provider>,
    request: PlanRequest,
    times: u32,
) -> Outcome<(Duration, Duration)> {
    let cpu = child_cpu()?;
    let began = Instant::now();
    for _ in 0..times {
        accept(provider.plan(request.clone()).await)?;
    }
    Ok(((child_cpu()? - cpu) / times, began.elapsed() / times))
}

fn accept<T>(reply: Reply<T>) -> Outcome<T> {
    let mut diagnostics = Diagnostics::new();
    Ok(reply.report(&mut diagnostics).ok_or_else(|| diagnostics.to_string())?)
}

/// A file in `/proc` of the one child process. Any thread may have started it.
fn child_file(name: &str) -> Outcome<String> {
    let mut child = String::new();
    for thread in fs::read_dir("/proc/self/task")? {
        child += &fs::read_to_string(thread?.path().join("children"))?;
    }
    Ok(fs::read_to_string(format!("/proc/{}/{name}", child.trim()))?)
}

fn child_cpu() -> Outcome<Duration> {
    let stat = child_file("stat")?;
    let after_name = stat.rsplit(')').next().unwrap_or_default();
    let user_and_system = after_name.split_whitespace().skip(11).take(2).map(str::parse::<u64>);
    Ok(Duration::from_millis(10 * user_and_system.sum::<Result<u64, _>>()?))
}

fn child_status(key: &str) -> Outcome<String> {
    let status = child_file("status")?;
    Ok(status.lines().find_map(|line| line.strip_prefix(key)).unwrap_or_default().trim().into())
}
