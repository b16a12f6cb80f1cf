<?php

// Usage: php order.php app.db EMAIL CENTS

declare(strict_types=1);

use Illuminate\Database\Connection;

require __DIR__ . '/db.php';

function placeOrder(Connection $db, string $email, int $cents): int
{
    return $db->transaction(function () use ($db, $email, $cents): int {
        $id = $db->table('orders')->insertGetId(['email' => $email, 'cents' => $cents]);
        $db->table('paddle_outbox')->insert([
            'operation' => 'order.paid',
            'payload' => json_encode(['order' => $id, 'email' => $email], JSON_THROW_ON_ERROR),
        ]);
        if ($cents <= 0) {
            throw new DomainException('nothing to pay'); // rolls back the order and its event
        }

        return $id;
    });
}

echo placeOrder(connect($argv[1]), $argv[2], (int) $argv[3]), "\n";
