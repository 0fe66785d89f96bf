//! Projects and their members.

use std::future::ready;

use howdah_model::{ProjectName, UserName};
use howdah_protocol::account::{Project, ProjectRole};
use howdah_store::{AccountChange, StoreError};

use crate::{Access, AccessError, Action, Operation, Principal, Resource, authorize};

impl Access {
    /// Those that the principal may read.
    pub async fn projects(&self, principal: &Principal) -> Result<Vec<Project>, AccessError> {
        let mut projects = self.store.projects().await?;
        projects.retain(|project| {
            let resource = Resource::Project(project.name.clone());
            authorize(principal, Action::Read, &resource).is_ok()
        });
        Ok(projects)
    }

    pub async fn project(
        &self,
        principal: &Principal,
        name: &ProjectName,
    ) -> Result<Project, AccessError> {
        let resource = Resource::Project(name.clone());
        let operation = Operation::new("project.show", Action::Read, resource);
        self.check(principal, &operation).await?;
        let mut projects = self.store.projects().await?.into_iter();
        let project = projects.find(|project| project.name == *name);
        Ok(project.ok_or_else(|| StoreError::not_found("project", name))?)
    }

    pub async fn create_project(
        &self,
        principal: &Principal,
        project: &ProjectName,
    ) -> Result<Project, AccessError> {
        let operation = Operation::new("project.create", Action::ManageAccess, Resource::Server)
            .detail(format!("project {project}"));
        let change = AccountChange::CreateProject(project.clone());
        self.change(principal, operation, ready(Ok(change))).await?;
        self.project(principal, project).await
    }

    /// Refused while it holds a cluster, a private namespace or a published resource.
    pub async fn delete_project(
        &self,
        principal: &Principal,
        project: &ProjectName,
    ) -> Result<(), AccessError> {
        let operation = Operation::new("project.delete", Action::ManageAccess, Resource::Server)
            .detail(format!("project {project}"));
        let change = AccountChange::DeleteProject(project.clone());
        self.change(principal, operation, ready(Ok(change))).await
    }

    /// Adds a member, or changes a member's role.
    pub async fn set_member(
        &self,
        principal: &Principal,
        project: &ProjectName,
        user: &UserName,
        role: ProjectRole,
    ) -> Result<(), AccessError> {
        let resource = Resource::Project(project.clone());
        let operation = Operation::new("member.set", Action::ManageAccess, resource)
            .detail(format!("user {user} as {role}"));
        let change = AccountChange::SetMember {
            project: project.clone(),
            user: user.clone(),
            role,
        };
        self.change(principal, operation, ready(Ok(change))).await
    }

    pub async fn remove_member(
        &self,
        principal: &Principal,
        project: &ProjectName,
        user: &UserName,
    ) -> Result<(), AccessError> {
        let resource = Resource::Project(project.clone());
        let operation = Operation::new("member.remove", Action::ManageAccess, resource)
            .detail(format!("user {user}"));
        let change = AccountChange::RemoveMember {
            project: project.clone(),
            user: user.clone(),
        };
        self.change(principal, operation, ready(Ok(change))).await
    }
}
