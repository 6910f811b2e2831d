use futures::future::BoxFuture;
use store::BlobKey;

type Signer = dyn Fn(BlobKey, usize) -> BoxFuture<'static, store::Result<String>> + Send + Sync;

/// Direct uploads to the blob store, for a gateway that accepts only small requests.
pub struct Uploads {
    pub max_direct_bytes: usize,
    /// Returns a presigned URL for uploading exactly this many bytes to the key.
    pub address: Box<Signer>,
}
