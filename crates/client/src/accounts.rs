//! Users, projects, tokens and the audit record.

use howdah_model::{ProjectName, UserName};
use howdah_protocol::account::{
    AuditRecord, Credential, IssuedTicket, IssuedToken, Login, NewProject, NewToken, NewUser,
    Project, ProjectRole, SetAdministrator, SetMember, SetPassword, TokenInfo, User,
};
use reqwest::Method;

use crate::{Client, Result};

impl Client {
    pub fn login(&self, login: &Login) -> Result<IssuedToken> {
        self.post(&["login"]).body(login).send()
    }

    /// The owner of this client's token.
    pub fn me(&self) -> Result<User> {
        self.get(&["me"]).send()
    }

    pub fn create_ticket(&self) -> Result<IssuedTicket> {
        self.post(&["tickets"]).send()
    }

    pub fn users(&self) -> Result<Vec<User>> {
        self.get(&["users"]).send()
    }

    pub fn user(&self, user: &UserName) -> Result<User> {
        self.get(&["users", user.as_str()]).send()
    }

    pub fn create_user(&self, user: &NewUser) -> Result<User> {
        self.post(&["users"]).body(user).send()
    }

    pub fn delete_user(&self, user: &UserName) -> Result<()> {
        self.call(Method::DELETE, &["users", user.as_str()]).send()
    }

    pub fn set_password(&self, user: &UserName, password: Credential) -> Result<()> {
        self.call(Method::PUT, &["users", user.as_str(), "password"])
            .body(&SetPassword { password })
            .send()
    }

    pub fn set_administrator(&self, user: &UserName, administrator: bool) -> Result<()> {
        self.call(Method::PUT, &["users", user.as_str(), "administrator"])
            .body(&SetAdministrator { administrator })
            .send()
    }

    pub fn tokens(&self, user: &UserName) -> Result<Vec<TokenInfo>> {
        self.get(&["users", user.as_str(), "tokens"]).send()
    }

    pub fn create_token(&self, user: &UserName, token: &NewToken) -> Result<IssuedToken> {
        self.post(&["users", user.as_str(), "tokens"])
            .body(token)
            .send()
    }

    pub fn revoke_token(&self, user: &UserName, id: &str) -> Result<()> {
        self.call(Method::DELETE, &["users", user.as_str(), "tokens", id])
            .send()
    }

    pub fn projects(&self) -> Result<Vec<Project>> {
        self.get(&["projects"]).send()
    }

    pub fn project(&self, project: &ProjectName) -> Result<Project> {
        self.get(&["projects", project.as_str()]).send()
    }

    pub fn create_project(&self, name: ProjectName) -> Result<Project> {
        self.post(&["projects"]).body(&NewProject { name }).send()
    }

    pub fn delete_project(&self, project: &ProjectName) -> Result<()> {
        self.call(Method::DELETE, &["projects", project.as_str()])
            .send()
    }

    pub fn set_member(
        &self,
        project: &ProjectName,
        user: &UserName,
        role: ProjectRole,
    ) -> Result<()> {
        self.call(
            Method::PUT,
            &["projects", project.as_str(), "members", user.as_str()],
        )
        .body(&SetMember { role })
        .send()
    }

    pub fn remove_member(&self, project: &ProjectName, user: &UserName) -> Result<()> {
        self.call(
            Method::DELETE,
            &["projects", project.as_str(), "members", user.as_str()],
        )
        .send()
    }

    /// Newest first.
    pub fn audit(&self, limit: u32, before: Option<i64>) -> Result<Vec<AuditRecord>> {
        self.get(&["audit"])
            .query("limit", Some(limit))
            .query("before", before)
            .send()
    }
}
