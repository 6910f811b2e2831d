//! Stored records that cannot be read stop nothing, and are shown.

use store::Stores;
use store::records::{Key, Record, Write};

use super::*;
use crate::review::until;
use crate::server::Server;

fn damage(sandbox: &Sandbox, keys: &[(&str, &str)]) {
    let records = Stores::local(&sandbox.path("data")).unwrap().records;
    tokio::runtime::Runtime::new().unwrap().block_on(async {
        for key in keys.iter().map(|(partition, sort)| Key::new(*partition, *sort)) {
            let (index, replacing) =
                records.get(&key).await.unwrap().map(|it| (it.index, it.revision)).unzip();
            let record = Record::new(key, index.flatten(), b"{ torn".to_vec());
            assert!(records.write(vec![Write::Put { record, replacing }]).await.unwrap());
        }
    });
}

#[test]
fn what_can_be_derived_is_rebuilt_and_the_rest_is_set_aside_by_name() {
    let sandbox = shop();
    let server = Server::start(&mut sandbox.command("serve"));
    let jobs = [CALLED, UNCALLED].map(|vuln| server.submit(&request(&sandbox, vuln)));
    jobs.iter().for_each(|job| drop(server.wait_for(job, "/status", "completed")));
    drop(server);
    let job = jobs[0].replace("/jobs/", "job#");
    damage(
        &sandbox,
        &[("errands", "purge/0"), ("counts", "jobs"), ("counts#service", "jobs"), (&job, "job")],
    );
    let doctor = || sandbox.run("doctor").out;
    assert!(
        ["errands/purge/0", "counts/jobs", &job].iter().all(|name| doctor().contains(name)),
        "{}",
        doctor()
    );

    let server = Server::start(&mut sandbox.command("serve"));
    server.wait_for(&server.submit(&request(&sandbox, CALLED)), "/status", "completed");
    assert_eq!(server.get("/jobs")["jobs"].as_array().unwrap().len(), 2);
    let health = server.get("/health");
    assert_eq!(
        (&health["damaged_records"], &health["backend"]["jobs"]["known_jobs"]),
        (&json!([format!("{job}/job")]), &json!(2))
    );
    assert_eq!(server.get("/readyz"), json!({"status": "ready", "damaged_records": 1}));
    until(|| !doctor().contains("errands/"));
    assert!(doctor().contains(&job));
}
