//! What a provider cannot plan or refresh yet.

use trueform_engine::PlanMode;

use super::{applied, project, thing, waiting};

/// The provider, with settings that come from a `terraform_data` with `body`.
fn provider(body: &str) -> String {
    format!(
        "resource \"terraform_data\" \"cluster\" {{\n{body}\n}}
         provider \"cloud\" {{ endpoint = terraform_data.cluster.output }}\n"
    )
}

#[test]
fn new_objects_do_not_wait_for_unknown_settings() {
    assert_eq!(project().apply(&(provider("input = 1") + &thing("a", ""))).ok().rounds, 1);
}

#[test]
fn an_object_is_not_refreshed_through_unknown_settings() {
    let mut project = applied(&(provider("input = 1") + &thing("a", "") + &thing("gone", "")));
    let text = provider("input = 2") + &thing("a", "");
    let run = project.plan(&text).ok();
    assert_eq!(
        waiting(&run),
        ["cloud_thing.a: ProviderSettings", "cloud_thing.gone: ProviderSettings"]
    );
    assert!(project.cloud.world().reads.is_empty());

    project.plan_options.skip_refresh = true;
    assert!(waiting(&project.plan(&text).ok()).is_empty());
    project.plan_options.skip_refresh = false;
    assert_eq!(project.apply(&text).ok().log, ["delete gone"]);
}

#[test]
fn a_refresh_passes_over_objects_whose_provider_is_not_there_yet() {
    let mut project = applied(&thing("a", ""));
    project.plan_options.mode = PlanMode::RefreshOnly;
    project.apply(&(provider("input = 1") + &thing("a", ""))).ok().says(&["were not refreshed"]);
    assert!(project.cloud.world().reads.is_empty());
}

#[test]
fn settings_that_no_round_can_make_known_are_used_as_terraform_uses_them() {
    let text = "provider \"cloud\" { endpoint = timestamp() }\n".to_owned() + &thing("a", "");
    assert!(waiting(&applied(&text).plan(&text).ok().says(&["timestamp()"])).is_empty());

    let text =
        |revision| provider(&format!("input = 1\ntriggers_replace = {revision}")) + &thing("a", "");
    let run = applied(&text(1)).apply(&text(2)).ok().says(&["create_before_destroy"]);
    assert_eq!(run.rounds, 1);
}

#[test]
fn a_wait_that_gives_way_takes_no_other_with_it() {
    let text = |edit: u8, label: &str| {
        provider(&format!("input = {edit}"))
            + &thing("guarded", "")
            + "provider \"cloud\" { alias = \"known\" }
               data \"cloud_setting\" \"region\" {
                 provider   = cloud.known
                 name       = \"region\"
                 depends_on = [terraform_data.cluster]
               }\n"
            + &format!(
                "resource \"cloud_user\" \"{label}\" {{\nprovider = cloud.known\nname = \"same\"\n}}
                 resource \"terraform_data\" \"reader\" {{
                   triggers_replace = data.cloud_setting.region.value
                   input            = cloud_user.{label}.name
                 }}"
            )
    };
    let project = project();
    project.cloud.world().settings.insert("region", "north");
    project.apply(&text(1, "old")).ok();
    let run = project.plan(&text(2, "renamed")).ok();
    assert_eq!(waiting(&run), ["cloud_thing.guarded: ProviderSettings"]);
    assert!(run.diagnostics.is_empty(), "{}", run.diagnostics);
}

#[test]
fn a_provider_that_fails_waits_only_for_a_change_that_its_settings_come_from() {
    let inner = |endpoint| {
        format!("provider \"cloud\" {{\nalias = \"inner\"\nendpoint = \"at {endpoint}\"\n}}\n")
            + &thing("server", "")
            + &thing("tenant", "provider = cloud.inner")
    };
    let run = project().apply(&inner("${cloud_thing.server.name}")).ok();
    assert_eq!(waiting(&run), ["cloud_thing.tenant: ProviderFailure"]);
    assert_eq!(run.log, ["create server", "create tenant"]);
    assert!(project().apply(&inner("server")).fails(&["No such endpoint"]).log.is_empty());
}

#[test]
fn what_a_provider_defers_waits_for_any_change() {
    let text =
        thing("a", "quirk = \"needs b\"") + &thing("b", "quirk = \"needs c\"") + &thing("c", "");
    let run = project().apply(&text).ok();
    assert_eq!(waiting(&run), ["cloud_thing.a: Deferred", "cloud_thing.b: Deferred"]);
    assert_eq!(run.log, ["create c", "create b", "create a"]);
}

#[test]
fn a_deferral_that_nothing_ends_is_the_providers_error() {
    let stuck = thing("a", "quirk = \"needs nothing\"");
    assert_eq!(project().apply(&stuck).fails(&["No such kind"]).rounds, 0);
    assert_eq!(project().apply(&(stuck + &thing("b", ""))).fails(&["No such kind"]).rounds, 1);
}

#[test]
fn a_provider_that_can_manage_without_deferring_does() {
    let text = thing("a", "quirk = \"defers if it may\"") + &thing("b", "");
    assert_eq!(project().apply(&text).ok().rounds, 1);
}
