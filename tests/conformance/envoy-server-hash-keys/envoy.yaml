node:
  id: test
  cluster: test
admin:
  address:
    socket_address:
      address: 127.200.2.1
      port_value: 27901
static_resources:
  listeners:
  - address:
      socket_address:
        address: 127.200.2.1
        port_value: 27080
    enable_reuse_port: false
    additional_addresses: []
    filter_chains:
    - filters:
      - name: envoy.filters.network.http_connection_manager
        typed_config:
          '@type': type.googleapis.com/envoy.extensions.filters.network.http_connection_manager.v3.HttpConnectionManager
          stat_prefix: http
          http_filters:
          - name: envoy.filters.http.router
            typed_config:
              '@type': type.googleapis.com/envoy.extensions.filters.http.router.v3.Router
          route_config:
            virtual_hosts:
            - name: all
              domains:
              - '*'
              routes:
              - match:
                  prefix: /
                route:
                  cluster: cache
                  timeout: 120s
                  hash_policy:
                  - header:
                      header_name: key
  clusters:
  - name: cache
    connect_timeout: 120s
    lb_policy: RING_HASH
    load_assignment:
      cluster_name: cache
      endpoints:
      - locality:
          zone: c
        load_balancing_weight: 5
        lb_endpoints:
        - endpoint:
            address:
              socket_address:
                address: 127.200.3.1
                port_value: 27001
          load_balancing_weight: 563
          metadata:
            filter_metadata:
              envoy.lb:
                hash_key: 1
        - endpoint:
            address:
              socket_address:
                address: 127.200.3.22
                port_value: 27002
          load_balancing_weight: 475
          metadata:
            filter_metadata:
              envoy.lb:
                hash_key: no
        - endpoint:
            address:
              socket_address:
                address: 127.200.3.43
                port_value: 27001
          load_balancing_weight: 687
          metadata:
            filter_metadata:
              envoy.lb:
                hash_key: [a]
        - endpoint:
            address:
              socket_address:
                address: 127.200.3.64
                port_value: 27002
          load_balancing_weight: 71
          metadata:
            filter_metadata:
              envoy.lb:
                hash_key: !!str '6'
        - endpoint:
            address:
              socket_address:
                address: 127.200.3.85
                port_value: 27001
          load_balancing_weight: 308
          metadata:
            filter_metadata:
              envoy.lb:
                hash_key: 'true'
        - endpoint:
            address:
              socket_address:
                address: 127.200.3.106
                port_value: 27002
          load_balancing_weight: 510
          metadata:
            filter_metadata:
              envoy.lb:
                hash_key: 08
      - priority: 1
        lb_endpoints:
        - endpoint:
            address:
              socket_address:
                address: 127.200.5.164
                port_value: 27002
          load_balancing_weight: 1
      - locality:
          zone: a
        load_balancing_weight: 1
        lb_endpoints:
        - endpoint:
            address:
              socket_address:
                address: 127.200.4.8
                port_value: 27002
          load_balancing_weight: 944
          metadata:
            filter_metadata:
              envoy.lb:
                hash_key: true
        - endpoint:
            address:
              socket_address:
                address: 127.200.4.29
                port_value: 27001
          load_balancing_weight: 916
          metadata:
            filter_metadata:
              envoy.lb:
                hash_key: -0x1f
        - endpoint:
            address:
              socket_address:
                address: 127.200.4.50
                port_value: 27002
          load_balancing_weight: 383
          metadata:
            filter_metadata:
              envoy.lb:
                hash_key: ''
        - endpoint:
            address:
              socket_address:
                address: 127.200.4.71
                port_value: 27001
          load_balancing_weight: 129
          metadata:
            filter_metadata:
              envoy.lb:
                hash_key: ! 7
        - endpoint:
            address:
              socket_address:
                address: 127.200.4.92
                port_value: 27002
          load_balancing_weight: 126
          metadata:
            filter_metadata:
              envoy.lb:
                hash_key: 1.5
        - endpoint:
            address:
              socket_address:
                address: 127.200.4.113
                port_value: 27001
          load_balancing_weight: 948
          metadata:
            filter_metadata:
              envoy.lb:
                hash_key: 1a
      - locality:
          zone: b
        load_balancing_weight: 1
        lb_endpoints:
        - endpoint:
            address:
              socket_address:
                address: 127.200.5.15
                port_value: 27001
          load_balancing_weight: 10
          metadata:
            filter_metadata:
              envoy.lb:
                hash_key: null
        - endpoint:
            address:
              socket_address:
                address: 127.200.5.36
                port_value: 27002
          load_balancing_weight: 999
          metadata:
            filter_metadata:
              envoy.lb:
                hash_key: 010
        - endpoint:
            address:
              socket_address:
                address: 127.200.5.57
                port_value: 27001
          load_balancing_weight: 879
          metadata:
            filter_metadata:
              envoy.lb:
                hash_key: !!str 5
        - endpoint:
            address:
              socket_address:
                address: 127.200.5.78
                port_value: 27002
          load_balancing_weight: 66
          metadata:
            filter_metadata:
              envoy.lb:
                hash_key: "8"
        - endpoint:
            address:
              socket_address:
                address: 127.200.5.99
                port_value: 27001
          load_balancing_weight: 88
          metadata:
            filter_metadata:
              envoy.lb:
                hash_key: 0x100000000
