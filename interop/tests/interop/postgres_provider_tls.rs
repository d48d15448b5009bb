//! Which servers our PostgreSQL provider trusts, and how it proves who it is.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};

use crate::harness::{Cli, Project};
use crate::postgres::Postgres;
use crate::postgres_provider::{ROLE, THEIRS, project, required, set};

/// Each `NAME.crt` has the chain that a server would show. With no extensions, it is of version 1.
const CERTIFICATES: &str = r#"
    set -e
    umask 077
    key='-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes'
    ca=basicConstraints=critical,CA:TRUE
    host=subjectAltName=DNS:localhost
    root() { openssl req -x509 $key -keyout $1.key -out $1.crt -subj /CN=$1 -addext $host; }
    issue() {
      name=$1 issuer=$2
      shift 2
      printf '%s\n' "$@" > extensions
      openssl req $key -keyout $name.key -subj /CN=$name |
        openssl x509 -req -CA $issuer.crt -CAkey $issuer.key -days ${days:-9} -${hash:-sha256} \
          ${1:+-extfile extensions} > $name.crt
      [ $issuer = root ] || cat $issuer.crt >> $name.crt
    }
    root root
    root stranger
    issue usual root $host
    issue old root
    issue authority root $ca,pathlen:0 $host
    issue old_by_authority authority
    issue old_by_server usual
    issue too_deep authority $ca
    issue old_by_too_deep too_deep
    issue limited root $ca 'nameConstraints=critical,permitted;DNS:example.test'
    issue beyond_limits limited $ca $host
    issue named_below_limits limited $ca $host
    issue old_beyond_limits named_below_limits
    issue signs_no_certificates root $ca keyUsage=digitalSignature
    issue by_wrong_key_usage signs_no_certificates $host
    (key=${key%P-*}'P-521 -nodes'; hash=sha512; issue large root $ca; hash=; issue by_large large $host)
    # The rest are trusted along with `root`, and Go refuses each all the same.
    trust() { openssl x509 -in $1.crt >> root.crt; }
    issue server stranger $host
    (days=-1; issue expired stranger $ca)
    issue for_clients stranger $ca extendedKeyUsage=clientAuth
    issue obscure stranger $ca $host 1.2.3.4=critical,ASN1:NULL
    issue shallow stranger $ca,pathlen:0
    issue below_shallow shallow $ca
    issue by_below_shallow below_shallow $host
    for issuer in server expired for_clients; do issue by_$issuer $issuer $host; done
    issue old_by_expired expired
    for name in server expired for_clients obscure shallow; do trust $name; done
"#;

#[test]
fn certificates_are_accepted_and_refused_as_by_the_go_provider() {
    let files = tempfile::tempdir().unwrap();
    let made = Command::new("sh").args(["-c", CERTIFICATES]).current_dir(&files).output().unwrap();
    assert!(made.status.success(), "{}", String::from_utf8_lossy(&made.stderr));
    let path = |name: &str| files.path().join(name).display().to_string();
    let show = |name: &str| {
        for end in ["crt", "key"] {
            fs::copy(path(&format!("{name}.{end}")), path(&format!("shown.{end}"))).unwrap();
        }
    };
    show("usual");
    let server = Postgres::with_settings(&[
        "ssl=on",
        &format!("ssl_cert_file={}", path("shown.crt")),
        &format!("ssl_key_file={}", path("shown.key")),
    ]);
    // Each has its mode, its host and its `sslrootcert`. The machine trusts only `root`.
    let settings = [
        ("require", "localhost", None),
        ("require", "localhost", Some("stranger.crt")),
        ("verify-ca", "localhost", Some("stranger.crt")),
        ("verify-ca", "127.0.0.1", Some("root.crt")),
        ("verify-ca", "127.0.0.1", None),
        ("verify-full", "localhost", Some("root.crt")),
        ("verify-full", "localhost", None),
        ("verify-full", "127.0.0.1", Some("root.crt")),
        ("verify-full", "127.0.0.1", None),
    ];
    let mut config = String::new();
    for (n, (mode, host, roots)) in settings.iter().enumerate() {
        let roots = roots.map(path).unwrap_or_default();
        config += &format!(
            "provider \"postgresql\" {{\nalias = \"p{n}\"\nsslmode = {mode:?}\nhost = {host:?}\n\
             sslrootcert = {roots:?}\n}}\n\
             resource \"postgresql_role\" \"r{n}\" {{\nprovider = postgresql.p{n}\nname = \"r{n}\"\n}}\n"
        );
    }
    let ours = project(Cli::Trueform, &server, &config);
    let mut theirs = Project::new(Cli::Trueform, &config);
    theirs.write("terraform.tf", &required(THEIRS));
    theirs.env = server.env();
    theirs.init();
    let mut projects = [("the Go provider", theirs), ("ours", ours)];
    for (_, project) in &mut projects {
        set(project, "SSL_CERT_FILE", &path("root.crt"));
    }
    for (certificate, accepted) in [
        ("usual", "r0 r3 r4 r5 r6"),
        ("root", "r0 r3 r4 r5 r6"),
        ("authority", "r0 r3 r4 r5 r6"),
        ("by_large", "r0 r3 r4 r5 r6"),
        ("old", "r0 r3 r4"),
        ("old_by_authority", "r0 r3 r4"),
        ("old_by_server", "r0"),
        ("old_by_too_deep", "r0"),
        ("beyond_limits", "r0"),
        ("old_beyond_limits", "r0"),
        ("by_wrong_key_usage", "r0"),
        ("by_server", "r0"),
        ("by_expired", "r0"),
        ("old_by_expired", "r0"),
        ("by_for_clients", "r0"),
        ("by_below_shallow", "r0"),
        ("obscure", "r0"),
    ] {
        show(certificate);
        server.restart();
        for (whose, project) in &projects {
            let output = project.apply_fails().0;
            let made =
                "SELECT string_agg(rolname, ' ' ORDER BY rolname) FROM pg_roles WHERE oid > 16000";
            assert_eq!(server.query(made), accepted, "{certificate}, {whose}: {output}");
            server.query(&format!("DROP ROLE {}", accepted.replace(' ', ", ")));
            fs::remove_file(project.path("terraform.tfstate")).unwrap();
            let _ = fs::remove_file(project.path("terraform.tfstate.backup"));
        }
    }
}

#[test]
fn tls_checks_what_sslmode_asks() {
    let files = tempfile::tempdir().unwrap();
    let write = |name: &str, pem: String| {
        let path = files.path().join(name);
        fs::write(&path, pem).unwrap();
        fs::set_permissions(&path, fs::Permissions::from_mode(0o600)).unwrap();
        path.display().to_string()
    };
    let named = |name: &str| {
        let mut params = CertificateParams::new([name.to_owned()]).unwrap();
        params.distinguished_name.push(DnType::CommonName, name);
        params
    };
    let authority = |name| {
        let mut params = named(name);
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap()
    };
    let issuer = authority("ours");
    let stranger = write("stranger", authority("theirs").pem());
    let issue = |name: &str| {
        let key = KeyPair::generate().unwrap();
        let certificate = named(name).signed_by(&key, &issuer).unwrap();
        (write(name, certificate.pem()), write(&format!("{name}.key"), key.serialize_pem()))
    };
    let (root, (cert, key), client) =
        (write("root", issuer.pem()), issue("localhost"), issue("ann"));
    let rules = "host all postgres all scram-sha-256\nhostssl all ann all cert\n";
    let server = Postgres::with_settings(&[
        "ssl=on",
        &format!("ssl_cert_file={cert}"),
        &format!("ssl_key_file={key}"),
        &format!("ssl_ca_file={root}"),
        &format!("hba_file={}", write("hba", rules.into())),
    ]);
    let mut project = project(
        Cli::Trueform,
        &server,
        &ROLE.replace("{ name = \"ann\" }", "{\nname = \"ann\"\nlogin = true\n}"),
    );
    project.env.retain(|(name, _)| name != "PGSSLMODE");
    project.apply();
    for (mode, roots, host, error) in [
        ("verify-full", &root, "localhost", None),
        ("verify-ca", &root, "127.0.0.1", None),
        ("verify-full", &root, "127.0.0.1", Some("not valid for name")),
        ("verify-ca", &stranger, "localhost", Some("UnknownIssuer")),
        ("require", &stranger, "localhost", Some("UnknownIssuer")),
    ] {
        for (name, value) in [("PGSSLMODE", mode), ("PGSSLROOTCERT", roots), ("PGHOST", host)] {
            set(&mut project, name, value);
        }
        project.run(&["plan"], error.is_some().into()).has(error.unwrap_or("No changes"));
    }

    set(&mut project, "PGSSLROOTCERT", &root);
    set(&mut project, "PGUSER", "ann");
    project.run(&["plan"], 1).has("requires a valid client certificate");
    let (cert, key) = client;
    project.write(
        "provider.tf",
        &format!(
            "provider \"postgresql\" {{\nclientcert {{\ncert = {cert:?}\nkey = {key:?}\n}}\n}}"
        ),
    );
    project.plans_nothing();

    let inline = format!(
        "provider \"postgresql\" {{\nsslrootcert = file({root:?})\n\
         clientcert {{\ncert = file({cert:?})\nkey = file({key:?})\nsslinline = true\n}}\n}}"
    );
    project.write("provider.tf", &inline);
    project.plans_nothing();
    let key_as_path =
        inline.replace("true", "false").replace(&format!("file({cert:?})"), &format!("{cert:?}"));
    project.write("provider.tf", &key_as_path);
    project.run(&["plan"], 1).has("clientcert.key must name a file").lacks("PRIVATE KEY");
}

#[test]
fn tls_is_required_unless_it_is_turned_off() {
    let server = Postgres::start();
    let mut project = project(Cli::Trueform, &server, ROLE);
    project.env.retain(|(name, _)| name != "PGSSLMODE");
    project.apply_fails().has("server does not support TLS");
}
