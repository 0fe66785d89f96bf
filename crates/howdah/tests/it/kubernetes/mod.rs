//! Roles as pods, on a real API server, scheduler, kubelet and containerd.

mod changes;
mod conformance;
mod containers;
mod demo;
mod failures;
mod images;
mod installing;
mod lab;
mod manifests;
mod mounts;
mod recovery;
mod tdh_zookeeper;
mod upgrades;
mod zookeeper;
