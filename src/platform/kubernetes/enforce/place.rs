//! Where in a cluster a destination lies.
//!
//! A policy sees a packet after a Service's address and port are translated, so it must name the
//! pods behind the Service, on their own port.

use std::net::{IpAddr, Ipv4Addr};

use ipnet::{IpNet, Ipv4Net};

use crate::baseline::{ClusterService, Pod};
use crate::derive::HostGrant;
use crate::derive::enforcement::Surroundings;
use crate::input::ClusterDns;
use crate::posture::{DNS_PORT, Destination, Host, PortRange};

/// Where the common distributions put Services: kubeadm, EKS (two), k3s, OpenShift, Kubespray,
/// MicroK8s and GKE. The first address of each is the API server's.
const USUAL_SERVICE_NETWORKS: [Ipv4Net; 8] = [
    Ipv4Net::new_assert(Ipv4Addr::new(10, 96, 0, 0), 12),
    Ipv4Net::new_assert(Ipv4Addr::new(10, 100, 0, 0), 16),
    Ipv4Net::new_assert(Ipv4Addr::new(172, 20, 0, 0), 16),
    Ipv4Net::new_assert(Ipv4Addr::new(10, 43, 0, 0), 16),
    Ipv4Net::new_assert(Ipv4Addr::new(172, 30, 0, 0), 16),
    Ipv4Net::new_assert(Ipv4Addr::new(10, 233, 0, 0), 18),
    Ipv4Net::new_assert(Ipv4Addr::new(10, 152, 183, 0), 24),
    Ipv4Net::new_assert(Ipv4Addr::new(34, 118, 224, 0), 20),
];

const OPENSHIFT_RESOLVER: IpAddr = IpAddr::V4(Ipv4Addr::new(172, 30, 0, 10));
const API_SERVICE: (&str, &str) = ("kubernetes", "default");
const HTTPS_PORT: u16 = 443;

pub enum Place<'a> {
    Outside,
    Dns,
    ApiServer,
    /// With no namespace, the workload's own.
    Service {
        service: &'a ClusterService,
        namespace: Option<&'a str>,
    },
    /// A Service by its name, which the files do not hold.
    UnknownService {
        name: &'a str,
        namespace: Option<&'a str>,
    },
    /// An address among those of Services, with no name.
    ServiceAddress,
}

fn addresses<'a>(
    destination: &Destination,
    grant: &'a HostGrant,
) -> impl Iterator<Item = IpAddr> + use<'a> {
    grant.addresses.iter().copied().chain(destination.host.single_address())
}

impl<'a> Surroundings<'a> {
    pub fn pod(&self) -> Option<&'a Pod> {
        self.baseline.deployment.pod()
    }

    fn services(&self) -> &'a [ClusterService] {
        self.pod().map_or(&[], |pod| &pod.services)
    }

    /// As stated, or else as is usual for a cluster with this resolver.
    pub fn dns(&self, resolver: Option<&HostGrant>) -> ClusterDns {
        let is_openshift =
            resolver.is_some_and(|resolver| resolver.addresses.contains(&OPENSHIFT_RESOLVER));
        let (namespace, port) =
            if is_openshift { ("openshift-dns", 5353) } else { ("kube-system", DNS_PORT) };
        // By namespace alone: the DNS pods' labels differ between clusters.
        let usual = || ClusterDns { namespace: namespace.into(), labels: [].into(), port };
        self.cluster.dns.clone().unwrap_or_else(usual)
    }

    pub fn place(&self, destination: &'a Destination, grant: &HostGrant) -> Place<'a> {
        if let Host::Name(name) = &destination.host
            && let Some(place) = self.place_of_name(name)
        {
            return place;
        }
        let has_address = |service: &&ClusterService| {
            addresses(destination, grant).any(|address| service.addresses.contains(&address))
        };
        let is_stated_dns = grant.is_resolver && self.cluster.dns.is_some();
        match self.services().iter().find(has_address) {
            Some(_) if is_stated_dns => Place::Dns,
            Some(service) => of_service(service, service.namespace.as_deref()),
            None => (destination.host.single_address()).map_or(Place::Outside, |address| {
                self.place_of_address(address, destination, grant)
            }),
        }
    }

    /// `NAME.NAMESPACE.svc` with any pod before it and any domain after, or a short form of it.
    fn place_of_name(&self, host: &'a str) -> Option<Place<'a>> {
        let labels: Vec<_> = host.split('.').collect();
        let is_pod = self.pod().is_some();
        let (name, namespace, is_sure) = match labels.as_slice() {
            [name, namespace, "svc", ..] | [_, name, namespace, "svc", ..] => {
                // `api.eu.svc.example.com` is somebody's public name.
                let is_local = host.ends_with(".svc") || host.ends_with(".local");
                (*name, Some(*namespace), is_local)
            }
            [name] if is_pod => (*name, None, true),
            [name, namespace] => (*name, Some(*namespace), false),
            _ => return None,
        };
        if (name, namespace) == (API_SERVICE.0, Some(API_SERVICE.1)) {
            return Some(Place::ApiServer);
        }
        let own = self.pod().and_then(|pod| pod.namespace.as_deref());
        let is_meant = |service: &&ClusterService| {
            let lies_in = service.namespace.as_deref().or(own);
            // With no namespace to compare, `db.com` could pass for the Service `db`.
            let fits = lies_in.zip(namespace.or(own)).map_or(is_sure, |(one, other)| one == other);
            service.name == name && fits
        };
        match self.services().iter().find(is_meant) {
            Some(service) => Some(of_service(service, namespace.or(service.namespace.as_deref()))),
            None => is_sure.then_some(Place::UnknownService { name, namespace }),
        }
    }

    fn place_of_address(&self, address: IpAddr, to: &Destination, grant: &HostGrant) -> Place<'a> {
        let usual = USUAL_SERVICE_NETWORKS.into_iter().map(IpNet::from);
        let mut networks: Vec<_> = match self.cluster.service_network {
            Some(stated) => vec![stated],
            None => usual.filter(|_| self.pod().is_some()).collect(),
        };
        networks.retain(|network| network.contains(&address));
        let is_first = |network: &IpNet| {
            network.hosts().find(|host| *host != network.network()) == Some(address)
        };
        if networks.is_empty() {
            Place::Outside
        } else if grant.is_resolver {
            Place::Dns
        } else if to.ports == Some(PortRange::one(HTTPS_PORT)) && networks.iter().any(is_first) {
            Place::ApiServer
        } else {
            Place::ServiceAddress
        }
    }

    /// As stated, or from the endpoints of the `kubernetes` Service among the files.
    pub fn api_server(&self) -> Vec<Destination> {
        if !self.cluster.api_server.is_empty() {
            return self.cluster.api_server.clone();
        }
        let services = self.services().iter().filter(|service| is_api_service(service));
        services
            .flat_map(|service| &service.ports)
            .flat_map(|port| port.endpoints.clone())
            .collect()
    }
}

fn is_api_service(service: &ClusterService) -> bool {
    service.name == API_SERVICE.0 && service.namespace.as_deref() == Some(API_SERVICE.1)
}

fn of_service<'a>(service: &'a ClusterService, namespace: Option<&'a str>) -> Place<'a> {
    if is_api_service(service) {
        Place::ApiServer
    } else if service.is_alias {
        Place::Outside
    } else {
        Place::Service { service, namespace }
    }
}
