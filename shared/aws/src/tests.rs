//! The store suite runs on an emulator, where `tests/aws` makes the empty table, bucket and queue.

use store::suite;

use super::*;

async fn stores() -> Stores {
    let aws = Aws::from_env().await;
    assert!(aws.0.endpoint_url().is_some(), "set AWS_ENDPOINT_URL to an emulator");
    aws.stores("suite", "suite", &std::env::var("AGENTYZER_QUEUE_URL").unwrap())
}

#[tokio::test]
#[ignore = "needs an emulator"]
async fn emulated_dynamodb_passes_the_suite() {
    suite::records(&*stores().await.records).await.unwrap();
}

#[tokio::test]
#[ignore = "needs an emulator"]
async fn emulated_s3_passes_the_suite() {
    suite::blobs(&*stores().await.blobs).await.unwrap();
}

#[tokio::test]
#[ignore = "needs an emulator"]
async fn emulated_sqs_passes_the_suite() {
    suite::queue(&*stores().await.queue).await.unwrap();
}

#[test]
fn small_requests_are_soon_tried_again_and_long_polls_are_not() {
    let config = SdkConfig::builder()
        .behavior_version(aws_config::BehaviorVersion::latest())
        .endpoint_url("http://127.0.0.1")
        .timeout_config(TimeoutConfig::builder().operation_attempt_timeout(LONG_ATTEMPT).build());
    let aws = Aws(config.build());
    let (table, queue, secrets) = (Table::new(&aws.0, "a"), Sqs::new(&aws.0, "b"), aws.secrets());
    let timeouts = [
        table.client.config().timeout_config(),
        queue.client.config().timeout_config(),
        secrets.0.config().timeout_config(),
        queue.poller.config().timeout_config(),
    ];
    let seconds = timeouts.map(|it| it.unwrap().operation_attempt_timeout().unwrap().as_secs());
    assert_eq!(seconds, [5, 5, 5, 60]);
}
