//! The members at the top of the archive, which lead to the subgraphs.

use super::manifest;

manifest! {
    /// `info.json`: the source of several header fields.
    Info {
        /// The compiler's version.
        tool_version: Option<String>,
        name: Option<String>,
        num_tpb: Option<u32>,
        num_tpb_requested: Option<u32>,
        num_tpb_per_node: Option<Vec<u8>>,
    }
}

manifest! {
    /// `neff.json`: the host's graph. Its `__kelf` nodes run on the device.
    Graph {
        nodes: Option<Vec<Node>>,
        arg_nodes: Option<Vec<u64>>,
        /// The model's outputs, as `[node, output, version]`.
        heads: Option<Vec<Vec<u64>>>,
        /// Output `k` of node `n` is entry `node_row_ptr[n] + k` of the lists in `attrs`.
        node_row_ptr: Option<Vec<usize>>,
        attrs: Option<GraphAttrs>,
    }
}

manifest! {
    /// An input (`op` is `null`), a host operator or a device program.
    Node {
        op: String,
        name: String,
        /// Each is `[node, output, version]`.
        inputs: Vec<Vec<usize>>,
        output_names: Vec<String>,
        attrs: Option<NodeAttrs>,
    }
}

manifest! {
    /// What an operator node runs.
    NodeAttrs {
        func_name: Option<String>,
        kelf: Option<String>,
    }
}

manifest! {
    /// One entry for each output of each node, behind a tag that names the list's type.
    GraphAttrs {
        shape: Option<(String, Vec<Vec<u64>>)>,
        dltype: Option<(String, Vec<String>)>,
    }
}

manifest! {
    /// A kelf file: the subgraphs of one device program.
    Kelf {
        graphs: Vec<KelfGraph>,
        version: Option<String>,
        /// Absent on Inf1.
        target: Option<String>,
    }
}

manifest! {
    /// One subgraph, which runs on one physical core.
    KelfGraph {
        name: String,
        /// The member that is its `def.json`.
        definition: String,
    }
}

impl Node {
    /// Whether it runs on the device.
    pub fn is_kelf(&self) -> bool {
        self.attrs.as_ref().is_some_and(|attrs| attrs.func_name.as_deref() == Some("__kelf"))
    }

    /// Whether it computes on the host.
    pub fn is_host_operator(&self) -> bool {
        self.op != "null" && !self.is_kelf()
    }

    /// The names of its outputs. An input node may give only its own name.
    pub fn outputs(&self) -> &[String] {
        if self.output_names.is_empty() {
            std::slice::from_ref(&self.name)
        } else {
            &self.output_names
        }
    }
}

impl Graph {
    /// The nodes; none if the key is absent.
    pub fn nodes(&self) -> &[Node] {
        self.nodes.as_deref().unwrap_or_default()
    }

    /// The dtype and shape of one output of one node.
    pub fn entry(&self, node: usize, output: usize) -> Option<(&str, &[u64])> {
        let row = self.node_row_ptr.as_ref()?.get(node)?.checked_add(output)?;
        let attrs = self.attrs.as_ref()?;
        let (_, dtypes) = attrs.dltype.as_ref()?;
        let (_, shapes) = attrs.shape.as_ref()?;
        Some((dtypes.get(row)?, shapes.get(row)?))
    }
}
