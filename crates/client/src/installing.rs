//! Adding services without a cluster file.

use howdah_protocol::install::InstallRequest;
use howdah_protocol::plan::Plan;

use crate::{Client, Result};

impl Client {
    /// Refused as [`Self::create_plan`] is.
    pub fn plan_install(&self, request: &InstallRequest) -> Result<Plan> {
        let call = self.post(&["install", "plans"]);
        call.body(request).patiently().send()
    }
}
