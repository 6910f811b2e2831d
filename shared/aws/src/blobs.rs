use std::time::Duration;

use async_trait::async_trait;
use aws_config::SdkConfig;
use aws_sdk_s3::Client;
use aws_sdk_s3::error::ProvideErrorMetadata;
use aws_sdk_s3::presigning::PresigningConfig;
use aws_sdk_s3::types::{Delete, ObjectIdentifier};
use store::{BlobKey, Blobs, Error, Result};

use crate::unavailable;

const STORE: &str = "S3";

const UPLOAD_TIME: Duration = Duration::from_mins(15);

#[derive(Clone)]
pub struct Bucket {
    client: Client,
    name: String,
}

impl Bucket {
    pub fn new(aws: &SdkConfig, name: &str) -> Self {
        // An emulator has no host name for each bucket.
        let config =
            aws_sdk_s3::config::Builder::from(aws).force_path_style(aws.endpoint_url().is_some());
        Self { client: Client::from_conf(config.build()), name: name.to_owned() }
    }

    /// A presigned URL for uploading exactly this many bytes to the key.
    pub async fn upload_address(&self, key: &BlobKey, bytes: usize) -> Result<String> {
        let config =
            PresigningConfig::expires_in(UPLOAD_TIME).map_err(|e| Error::unavailable(STORE, e))?;
        let request = self.client.put_object().bucket(&self.name).key(key.as_str());
        let signed = request.content_length(bytes as i64).presigned(config).await;
        Ok(signed.map_err(|error| unavailable(STORE, &error))?.uri().to_owned())
    }

    async fn delete_all(&self, keys: impl Iterator<Item = String>) -> Result<()> {
        let malformed = |error| Error::unavailable(STORE, error);
        let objects = keys.map(|key| ObjectIdentifier::builder().key(key).build());
        let objects = objects.collect::<std::result::Result<Vec<_>, _>>().map_err(malformed)?;
        if objects.is_empty() {
            return Ok(());
        }
        let delete = Delete::builder().set_objects(Some(objects)).quiet(true).build();
        let request = self.client.delete_objects().bucket(&self.name);
        let reply = request.delete(delete.map_err(malformed)?).send().await;
        match reply.map_err(|error| unavailable(STORE, &error))?.errors().first() {
            Some(error) => Err(Error::unavailable(STORE, error.message().unwrap_or("no details"))),
            None => Ok(()),
        }
    }
}

#[async_trait]
impl Blobs for Bucket {
    async fn put(&self, key: &BlobKey, bytes: Vec<u8>) -> Result<()> {
        let request = self.client.put_object().bucket(&self.name).key(key.as_str());
        request.body(bytes.into()).send().await.map(drop).map_err(|e| unavailable(STORE, &e))
    }

    async fn get(&self, key: &BlobKey) -> Result<Option<Vec<u8>>> {
        match self.client.get_object().bucket(&self.name).key(key.as_str()).send().await {
            Ok(object) => match object.body.collect().await {
                Ok(bytes) => Ok(Some(bytes.to_vec())),
                Err(error) => Err(Error::unavailable(STORE, error)),
            },
            Err(error) if error.code() == Some("NoSuchKey") => Ok(None),
            Err(error) => Err(unavailable(STORE, &error)),
        }
    }

    async fn delete(&self, key: &BlobKey) -> Result<()> {
        let request = self.client.delete_object().bucket(&self.name).key(key.as_str());
        request.send().await.map(drop).map_err(|error| unavailable(STORE, &error))
    }

    async fn delete_prefix(&self, prefix: &BlobKey) -> Result<()> {
        let request = self.client.list_objects_v2().bucket(&self.name).prefix(format!("{prefix}/"));
        let mut pages = request.into_paginator().send();
        while let Some(page) = pages.try_next().await.map_err(|e| unavailable(STORE, &e))? {
            self.delete_all(page.contents.into_iter().flatten().filter_map(|o| o.key)).await?;
        }
        Ok(())
    }
}
