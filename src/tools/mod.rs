//! The spatiotemporal tools, and the registry that the CLI, the agent and MCP share.
